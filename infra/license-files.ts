export const LICENSE_FILE = 'LICENSE';
export const NOTICES_FILE = 'THIRD-PARTY-NOTICES.txt';
