// With remote control on, Firefox itself turns off updates, telemetry and most other background traffic.
// What remains goes to a proxy that serves nothing. Loopback is never proxied.
user_pref("network.proxy.type", 1);
user_pref("network.proxy.http", "127.0.0.1");
user_pref("network.proxy.http_port", PROXY_PORT);
user_pref("network.proxy.ssl", "127.0.0.1");
user_pref("network.proxy.ssl_port", PROXY_PORT);
user_pref("network.proxy.failover_direct", false);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
// These are read before remote control starts.
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("app.normandy.enabled", false);
user_pref("media.gmp-manager.updateEnabled", false);
// Nothing but a test takes the focus from the page, or the processor.
user_pref("browser.download.alwaysOpenPanel", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.startup.page", 0);
user_pref("alerts.useSystemBackend", false);
// Left alone, a headless browser tells styles that there is no pointer.
user_pref("ui.primaryPointerCapabilities", POINTER);
user_pref("ui.allPointerCapabilities", POINTER);
