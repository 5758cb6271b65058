//! The names of the settings, and which of them are secret.

use crate::address::AddressScheme;

/// The setting for the address of the S3 API. Without it, the store is Amazon S3.
pub const ENDPOINT: &str = "s3.endpoint";

/// The setting for the bucket's region, which is `us-east-1` by default.
pub const REGION: &str = "s3.region";

/// The setting that puts the bucket in the path if it is `true`, and in the host name if it is
/// `false`.
pub const PATH_STYLE: &str = "s3.path-style-access";

/// The setting for the id of the store's access key.
pub const ACCESS_KEY_ID: &str = "s3.access-key-id";

/// The setting for the secret of the store's access key.
pub const SECRET_ACCESS_KEY: &str = "s3.secret-access-key";

/// The setting for the token that comes with temporary keys.
pub const SESSION_TOKEN: &str = "s3.session-token";

/// The setting for how the store encrypts new objects: `s3`, `kms`, `dsse-kms` or `custom`.
pub const SSE_TYPE: &str = "s3.sse.type";

/// The setting for the id of a KMS key. A key of the customer's own is never kept.
pub const SSE_KEY: &str = "s3.sse.key";

/// The setting that forbids deleting files if it is `false`.
pub const DELETE_ENABLED: &str = "s3.delete-enabled";

/// The setting that has the sender of each request pay for it, as some buckets demand, if it is
/// `true`.
pub const REQUESTER_PAYS: &str = "s3.requester-pays";

/// The setting for a shared access signature of Azure Storage. With a dot and an account's name or
/// host after it, it is for that account alone.
pub const AZURE_SAS_TOKEN: &str = "adls.sas-token";

/// The setting for a Microsoft Entra token for Azure Storage.
pub const AZURE_TOKEN: &str = "adls.token";

/// The setting for the address of an account's Blob service, in place of the one in a location.
pub const AZURE_ENDPOINT: &str = "adls.endpoint";

/// The setting for an OAuth2 access token of Google Cloud Storage.
pub const GOOGLE_TOKEN: &str = "gcs.oauth2.token";

/// The setting for the address of Google Cloud Storage, in place of the usual one.
pub const GOOGLE_ENDPOINT: &str = "gcs.service.host";

/// The setting for the project that pays for requests to a requester-pays bucket of Google's.
pub const GOOGLE_USER_PROJECT: &str = "gcs.user-project";

/// The setting for where recorded paths are read instead, with one `from = to` on each line.
pub const PREFIX_MAP: &str = "prefix-map";

/// The setting for a path on the site's own origin that forwards to the endpoint.
pub const PROXY_PATH: &str = "proxy-path";

/// The setting for the URL of the site's signer, which presigns reads in place of keys.
pub const SIGNER: &str = "signer";

/// The setting for the address of a REST catalog, up to but without `/v1`.
pub const URI: &str = "uri";

/// The setting for a path on the site's own origin that forwards to the catalog's host.
pub const CATALOG_PROXY_PATH: &str = "catalog-proxy-path";

/// The setting for the warehouse that a REST catalog is asked for. With no `uri`, it is the folder
/// whose listing is the catalog.
pub const WAREHOUSE: &str = "warehouse";

/// The setting for the part of a REST catalog's paths that follows `/v1/`.
pub const PREFIX: &str = "prefix";

/// The setting for a REST catalog's bearer token.
pub const TOKEN: &str = "token";

/// The setting for an OAuth2 client credential, written as `id:secret`.
pub const CREDENTIAL: &str = "credential";

/// The setting for the token server's URL, which by default is the catalog's `/v1/oauth/tokens`.
pub const OAUTH_URI: &str = "oauth2-server-uri";

/// The setting for the OAuth2 scope, which is `catalog` by default.
pub const SCOPE: &str = "scope";

/// The setting for the AWS service that catalog requests are signed for. SigV4 is on when it is
/// set.
pub const SIGNING_NAME: &str = "rest.signing-name";

/// The setting for the region that catalog requests are signed for, which by default is the
/// store's.
pub const SIGNING_REGION: &str = "rest.signing-region";

/// The setting that has views listed if it is `true`, even where the catalog does not say that it
/// serves them.
pub const VIEWS_SUPPORTED: &str = "view-endpoints-supported";

/// The start of the name of each setting that is sent to a REST catalog as a header.
pub const HEADER_PREFIX: &str = "header.";

/// The settings that make up the store's keys: the id, the secret and the session token.
pub const S3_KEYS: [&str; 3] = [ACCESS_KEY_ID, SECRET_ACCESS_KEY, SESSION_TOKEN];

/// The setting for the id of the key that signs for the catalog.
pub(crate) const REST_ACCESS_KEY_ID: &str = "rest.access-key-id";
/// The setting for the session token of the keys that sign for the catalog.
pub(super) const REST_SESSION_TOKEN: &str = "rest.session-token";
/// The settings for the keys that sign for the catalog, where they differ from the store's. Their
/// order is that of [`S3_KEYS`].
pub(crate) const REST_KEYS: [&str; 3] = [
    REST_ACCESS_KEY_ID,
    "rest.secret-access-key",
    REST_SESSION_TOKEN,
];

/// The settings that are passed on to the token server under their own names.
pub(crate) const OAUTH_EXTRAS: [&str; 2] = ["audience", "resource"];

/// The settings that a writer must obey, which a catalog may give too.
pub(crate) const WRITE_SETTINGS: [&str; 3] = [SSE_TYPE, SSE_KEY, DELETE_ENABLED];

/// The settings that say where requests to a store go.
pub const STORE_ADDRESSES: [&str; 4] = [ENDPOINT, AZURE_ENDPOINT, GOOGLE_ENDPOINT, PROXY_PATH];

/// The settings that decide where a secret is sent, who pays for its use, and who can read what is
/// written with it.
pub(super) const AUDIENCE: [&str; 13] = [
    AZURE_ENDPOINT,
    GOOGLE_ENDPOINT,
    GOOGLE_USER_PROJECT,
    REQUESTER_PAYS,
    CATALOG_PROXY_PATH,
    ENDPOINT,
    REGION,
    PROXY_PATH,
    URI,
    OAUTH_URI,
    SIGNING_NAME,
    SSE_TYPE,
    SSE_KEY,
];

/// The remaining settings that are no secret.
const OTHER_PUBLIC: [&str; 9] = [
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

/// The headers that are known to be no secret. Any other may be an API key.
const PUBLIC_HEADERS: [&str; 4] = [
    "polaris-realm",
    "x-iceberg-access-delegation",
    "x-project-id",
    "x-goog-user-project",
];

/// Whether a setting is known to be no secret, so that it may go into a link.
pub fn is_public(name: &str) -> bool {
    match name.strip_prefix(HEADER_PREFIX) {
        Some(header) => PUBLIC_HEADERS.contains(&header.to_ascii_lowercase().as_str()),
        None => {
            AUDIENCE.contains(&name) || OTHER_PUBLIC.contains(&name) || OAUTH_EXTRAS.contains(&name)
        }
    }
}

/// Whether this is the name of a setting as Icesonde spells it, and not an alias.
pub(super) fn is_known(name: &str) -> bool {
    is_public(name)
        || name.starts_with(HEADER_PREFIX)
        || S3_KEYS.contains(&name)
        || REST_KEYS.contains(&name)
        || name.starts_with(AZURE_SAS_TOKEN) && !name.contains("expires")
        || [TOKEN, CREDENTIAL, AZURE_TOKEN, GOOGLE_TOKEN].contains(&name)
}

/// Gives what the names of the settings for this kind of store start with.
pub(crate) fn store_prefix(scheme: AddressScheme) -> &'static str {
    match scheme {
        AddressScheme::Azure => "adls.",
        AddressScheme::Google => "gcs.",
        _ => "s3.",
    }
}

/// Whether a setting is about a store of any kind, and not about a catalog.
pub(crate) fn is_about_store(name: &str) -> bool {
    [
        AddressScheme::S3,
        AddressScheme::Azure,
        AddressScheme::Google,
    ]
    .into_iter()
    .any(|scheme| name.starts_with(store_prefix(scheme)))
}

/// What the URI of the launcher's catalog starts with. The catalog's name follows.
pub(crate) const LAUNCHER_CATALOG_SCHEME: &str = "launcher://";
