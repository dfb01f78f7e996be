import { Cluster } from '../n8n/cluster';
import { QUICK_START } from '../n8n/quickStart';
import { setUpWith } from './setup';

const { FULL_SIZE, REAL_N8N, TEST_N8N } = process.env;

export default setUpWith(() => Cluster.start(FULL_SIZE || REAL_N8N || TEST_N8N ? {} : QUICK_START));
