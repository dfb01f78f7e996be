import { N8N_2 } from '../n8n/install';
import { setUpFor } from './setup';

export default setUpFor(N8N_2);
