import { N8N_1 } from '../n8n/install';
import { setUpFor } from './setup';

export default setUpFor(N8N_1);
