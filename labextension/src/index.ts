import { documentsPlugin } from './plugins/documents';
import { panelPlugin } from './plugins/panel';

export default [documentsPlugin, panelPlugin];
