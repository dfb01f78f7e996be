import { startInProcess } from '../engine/cluster';
import { setUpWith } from './setup';

export default setUpWith(startInProcess);
