//! A connection's settings, under Iceberg's own property names. Start with [`ConnectionSettings`].

mod aliases;
mod cleaning;
mod encryption;
mod names;
pub mod paste;
pub mod saved;
mod values;

pub use self::names::{
    ACCESS_KEY_ID, CREDENTIAL, DELETE_ENABLED, ENDPOINT, HEADER_PREFIX, OAUTH_URI, PATH_STYLE,
    PREFIX, PREFIX_MAP, PROXY_PATH, REGION, S3_KEYS, SCOPE, SECRET_ACCESS_KEY, SESSION_TOKEN,
    SIGNER, SIGNING_NAME, SIGNING_REGION, SSE_KEY, SSE_TYPE, TOKEN, URI, VIEWS_SUPPORTED,
    WAREHOUSE, is_public,
};
pub(crate) use self::names::{OAUTH_EXTRAS, REST_ACCESS_KEY_ID, REST_KEYS, WRITE_SETTINGS};
pub use self::values::ConnectionSettings;
