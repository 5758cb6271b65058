//! The names of the settings, and which of them are secret.

pub const ENDPOINT: &str = "s3.endpoint";

pub const REGION: &str = "s3.region";

pub const PATH_STYLE: &str = "s3.path-style-access";

pub const ACCESS_KEY_ID: &str = "s3.access-key-id";

pub const SECRET_ACCESS_KEY: &str = "s3.secret-access-key";

pub const SESSION_TOKEN: &str = "s3.session-token";

pub const SSE_TYPE: &str = "s3.sse.type";

/// The id of a KMS key. A key of the customer's own is never kept.
pub const SSE_KEY: &str = "s3.sse.key";

pub const DELETE_ENABLED: &str = "s3.delete-enabled";

pub const PREFIX_MAP: &str = "prefix-map";

/// A path on the site's own origin that forwards to the endpoint.
pub const PROXY_PATH: &str = "proxy-path";

pub const SIGNER: &str = "signer";

/// Of a REST catalog.
pub const URI: &str = "uri";

/// With no `uri`, the folder whose listing is the catalog.
pub const WAREHOUSE: &str = "warehouse";

pub const PREFIX: &str = "prefix";

pub const TOKEN: &str = "token";

pub const CREDENTIAL: &str = "credential";

pub const OAUTH_URI: &str = "oauth2-server-uri";

pub const SCOPE: &str = "scope";

/// SigV4 is on when this is set.
pub const SIGNING_NAME: &str = "rest.signing-name";

pub const SIGNING_REGION: &str = "rest.signing-region";

pub const VIEWS_SUPPORTED: &str = "view-endpoints-supported";

pub const HEADER: &str = "header.";

pub const S3_KEYS: [&str; 3] = [ACCESS_KEY_ID, SECRET_ACCESS_KEY, SESSION_TOKEN];

/// For SigV4, where they differ from the store's.
pub(crate) const REST_KEYS: [&str; 3] = [
    "rest.access-key-id",
    "rest.secret-access-key",
    "rest.session-token",
];

pub(crate) const OAUTH_EXTRAS: [&str; 2] = ["audience", "resource"];

/// What a writer must obey.
pub(crate) const WRITE_SETTINGS: [&str; 3] = [SSE_TYPE, SSE_KEY, DELETE_ENABLED];

/// Those that decide where a secret is sent, and who can read what is written with it.
pub(crate) const AUDIENCE: [&str; 8] = [
    ENDPOINT,
    REGION,
    PROXY_PATH,
    URI,
    OAUTH_URI,
    SIGNING_NAME,
    SSE_TYPE,
    SSE_KEY,
];

pub(crate) const OTHER_PUBLIC: [&str; 9] = [
    DELETE_ENABLED,
    PATH_STYLE,
    PREFIX_MAP,
    SIGNER,
    WAREHOUSE,
    PREFIX,
    SCOPE,
    SIGNING_REGION,
    VIEWS_SUPPORTED,
];

/// Any other header may be an API key.
pub(crate) const PUBLIC_HEADERS: [&str; 4] = [
    "polaris-realm",
    "x-iceberg-access-delegation",
    "x-project-id",
    "x-goog-user-project",
];

pub fn is_public(name: &str) -> bool {
    match name.strip_prefix(HEADER) {
        Some(header) => PUBLIC_HEADERS.contains(&&*header.to_ascii_lowercase()),
        None => [&AUDIENCE[..], &OTHER_PUBLIC, &OAUTH_EXTRAS]
            .concat()
            .contains(&name),
    }
}

pub(crate) fn is_known(name: &str) -> bool {
    is_public(name)
        || name.starts_with(HEADER)
        || [&S3_KEYS[..], &REST_KEYS, &[TOKEN, CREDENTIAL]]
            .concat()
            .contains(&name)
}
