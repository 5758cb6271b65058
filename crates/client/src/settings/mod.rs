//! A connection's settings, under Iceberg's own property names. Start with [`ConnectionSettings`].

mod aliases;
mod cleaning;
mod encryption;
mod names;
pub mod paste;
pub mod saved;
mod values;

pub use self::names::{
    ACCESS_KEY_ID, AZURE_ENDPOINT, AZURE_SAS_TOKEN, AZURE_TOKEN, CATALOG_PROXY_PATH, CREDENTIAL,
    DELETE_ENABLED, ENDPOINT, GOOGLE_ENDPOINT, GOOGLE_TOKEN, GOOGLE_USER_PROJECT, HEADER_PREFIX,
    OAUTH_URI, PATH_STYLE, PREFIX, PREFIX_MAP, PROXY_PATH, REGION, REQUESTER_PAYS, S3_KEYS, SCOPE,
    SECRET_ACCESS_KEY, SESSION_TOKEN, SIGNER, SIGNING_NAME, SIGNING_REGION, SSE_KEY, SSE_TYPE,
    STORE_ADDRESSES, TOKEN, URI, VIEWS_SUPPORTED, WAREHOUSE, is_public,
};
pub(crate) use self::names::{
    LAUNCHER_CATALOG_SCHEME, OAUTH_EXTRAS, REST_ACCESS_KEY_ID, REST_KEYS, WRITE_SETTINGS,
    store_prefix,
};
pub use self::values::ConnectionSettings;
