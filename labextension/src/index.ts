import { authoringPlugin } from './plugins/authoring';
import { editorPlugin } from './plugins/editor';
import { notebooksPlugin } from './plugins/notebooks';
import { panelPlugin } from './plugins/panel';
import { servicesPlugin } from './plugins/services';

export default [servicesPlugin, panelPlugin, notebooksPlugin, authoringPlugin, editorPlugin];
