// How the tests and the benchmark start Chromium.

/** The first two would cost each new window a second of CPU. The rest are Playwright's own, which this list replaces. */
const UNWANTED = [
  'WebUIOmniboxPopup', 'WebUIOmniboxAimPopup',
  'AimEnabled', 'AvoidCorsURLLoaderRestartOnRedirect', 'AvoidUnnecessaryBeforeUnloadCheckSync', 'DestroyProfileOnBrowserClose',
  'HttpsFirstBalancedModeAutoEnable', 'HttpsUpgrades', 'LensOverlay', 'MediaRouter', 'NetworkTimeServiceQuerying', 'OptimizationHints',
  'PaintHolding', 'PreconnectToSearch', 'ThirdPartyStoragePartitioning',
]

/** No name leads anywhere but to this machine. */
export const QUIET = [
  '--disable-background-networking',
  '--disable-component-update',
  `--disable-features=${UNWANTED.join()}`,
  '--host-resolver-rules=MAP store.test 127.0.0.1, MAP *.store.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
]
