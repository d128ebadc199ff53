export const PREFIX = 'tagwire/';
export const OLD_PREFIX = 'argocd-image-updater.argoproj.io/';

/** The annotation that makes an Application ours. */
export const LIST = 'image-list';

/** It makes an Application ours too. Image Updater has no such key, so it stands under `PREFIX` alone. */
export const CHART_LIST = 'chart-list';
export const PROMOTE_REVISION = 'promote-revision';
/** The annotations that make a watch, and that Image Updater does not know. */
export const OWN_LISTS = [CHART_LIST, PROMOTE_REVISION];
