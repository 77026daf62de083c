// The server defines these for site/offline.js.
declare const version: string;
declare const files: string[];
