import { Cluster } from '../n8n/cluster';
import { N8N_1 } from '../n8n/install';
import { setUpWith } from './setup';

export default setUpWith(() => Cluster.start({ version: N8N_1, workers: 1 }));
