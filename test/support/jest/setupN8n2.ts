import { Cluster } from '../n8n/cluster';
import { QUICK_START } from '../n8n/quickStart';
import { setUpWith } from './setup';

const { REAL_N8N, TEST_N8N, TEST_N8N_IMAGE: image } = process.env;

// n8n refuses the name of a module that it no longer has.
const env = { ...QUICK_START.env, N8N_DISABLED_MODULES: 'mcp-registry' };
const installed = REAL_N8N || TEST_N8N ? {} : QUICK_START;

export default setUpWith(() => Cluster.start(image ? { image, env } : installed));
