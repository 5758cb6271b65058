//! Other engines' names for the settings.

use icesonde_core::name::tidy;

use super::names::{
    ACCESS_KEY_ID, CREDENTIAL, ENDPOINT, OAUTH_URI, PATH_STYLE, PREFIX, REGION, SCOPE,
    SECRET_ACCESS_KEY, SESSION_TOKEN, SIGNING_NAME, SSE_KEY, SSE_TYPE, TOKEN, URI, WAREHOUSE,
    is_known,
};
use super::values::ConnectionSettings;

pub(super) const SIGV4_ENABLED: &str = "rest.sigv4-enabled";
pub(super) const BASE_KEY: &str = "s3.base.key";

/// In lower case, with a dot for each dash and underscore. An earlier name wins over a later one.
const ALIASES: [(&str, &str); 16] = [
    (
        ENDPOINT,
        "s3.endpoint ecs.s3.endpoint fs.s3a.endpoint hive.s3.endpoint aws.endpoint.url.s3 aws.s3.endpoint aws.endpoint.url aws.endpoint endpoint.url catalog.s3.endpoint",
    ),
    (
        REGION,
        "s3.region client.region fs.s3a.endpoint.region hive.s3.region aws.region aws.default.region glue.region region",
    ),
    (
        PATH_STYLE,
        "s3.path.style.access fs.s3a.path.style.access hive.s3.path.style.access",
    ),
    (
        ACCESS_KEY_ID,
        "s3.access.key.id ecs.s3.access.key.id client.access.key.id s3.access.key s3.aws.access.key fs.s3a.access.key hive.s3.aws.access.key aws.access.key.id glue.access.key.id accesskeyid credentials.accesskeyid",
    ),
    (
        SECRET_ACCESS_KEY,
        "s3.secret.access.key ecs.s3.secret.access.key client.secret.access.key s3.secret.key s3.aws.secret.key fs.s3a.secret.key hive.s3.aws.secret.key aws.secret.access.key glue.secret.access.key secretaccesskey credentials.secretaccesskey",
    ),
    (
        SESSION_TOKEN,
        "s3.session.token client.session.token fs.s3a.session.token aws.session.token glue.session.token sessiontoken credentials.sessiontoken",
    ),
    (
        SSE_TYPE,
        "hive.s3.sse.type fs.s3a.encryption.algorithm fs.s3a.server.side.encryption.algorithm",
    ),
    (
        SSE_KEY,
        "s3.sse.kms.key.id hive.s3.sse.kms.key.id fs.s3a.encryption.key fs.s3a.server.side.encryption.key",
    ),
    (URI, "iceberg.rest.catalog.uri"),
    (WAREHOUSE, "iceberg.rest.catalog.warehouse"),
    (PREFIX, "iceberg.rest.catalog.prefix"),
    (TOKEN, "iceberg.rest.catalog.oauth2.token"),
    (CREDENTIAL, "iceberg.rest.catalog.oauth2.credential"),
    (
        OAUTH_URI,
        "auth.oauth2.token.url iceberg.rest.catalog.oauth2.server.uri",
    ),
    (SCOPE, "auth.oauth2.scope iceberg.rest.catalog.oauth2.scope"),
    (
        SIGNING_NAME,
        "auth.sigv4.signing.name iceberg.rest.catalog.signing.name",
    ),
];
/// These are not settings, but shape some.
const HINTS: &str = "type catalog.type catalog.impl iceberg.catalog.type rest.sigv4.enabled rest.auth.type s3.base.key \
                     auth.oauth2.client.id auth.oauth2.client.secret s3.force.virtual.addressing hive.metastore.uri \
                     glue.id fs.s3a.connection.ssl.enabled";

fn normalized(name: &str) -> String {
    name.to_ascii_lowercase().replace(['-', '_'], ".")
}

pub(super) fn is_understood(name: &str) -> bool {
    let mut names = ALIASES
        .iter()
        .map(|(_, names)| *names)
        .chain([HINTS])
        .flat_map(str::split_whitespace);
    is_known(name) || names.any(|known| known == normalized(name))
}

/// The last value under any spelling of `name`.
pub(super) fn find<'a>(properties: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let found = properties
        .iter()
        .rfind(|(given, value)| normalized(given) == normalized(name) && !tidy(value).is_empty());
    found.map(|(_, value)| tidy(value))
}

pub(super) fn translate(properties: Vec<(String, String)>) -> ConnectionSettings {
    let given = |name: &str| find(&properties, name);
    let is = |name: &str, value: &str| {
        given(name).is_some_and(|given| given.eq_ignore_ascii_case(value))
    };
    let mut settings = ConnectionSettings::default();
    if is(SIGV4_ENABLED, "true") || is("rest.auth.type", "sigv4") {
        settings.set(SIGNING_NAME, "execute-api");
    }
    if is("s3.force-virtual-addressing", "true") {
        settings.set(PATH_STYLE, "false");
    }
    if let Some(base) = given(BASE_KEY) {
        settings.set(WAREHOUSE, &format!("s3://{base}"));
    }
    if let (Some(id), Some(secret)) = (
        given("auth.oauth2.client-id"),
        given("auth.oauth2.client-secret"),
    ) {
        settings.set(CREDENTIAL, &format!("{id}:{secret}"));
    }
    for (name, aliases) in ALIASES {
        aliases
            .split(' ')
            .find_map(given)
            .iter()
            .for_each(|value| settings.set(name, value));
    }
    for (name, value) in properties
        .iter()
        .filter(|(name, value)| is_known(name) && !tidy(value).is_empty())
    {
        settings.set(name, value);
    }
    if is("fs.s3a.connection.ssl.enabled", "false")
        && settings.has(ENDPOINT)
        && !settings.get(ENDPOINT).contains("://")
    {
        settings.set(ENDPOINT, &format!("http://{}", settings.get(ENDPOINT)));
    }
    if is(SIGV4_ENABLED, "false") {
        settings.set(SIGNING_NAME, "");
    }
    settings.normalize_encryption();
    // The draft ECS catalog's word for none.
    if settings.get(REGION) == "-" {
        settings.set(REGION, "");
    }
    settings
}

impl ConnectionSettings {
    /// Takes each engine's name for a setting too, and ignores names that it does not know.
    pub fn from_properties(properties: impl IntoIterator<Item = (String, String)>) -> Self {
        translate(properties.into_iter().collect())
    }
}
