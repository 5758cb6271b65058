//! Other engines' names for the settings.

use icesonde_core::name::trim_pasted;

use super::names::{
    ACCESS_KEY_ID, AZURE_SAS_TOKEN, CREDENTIAL, ENDPOINT, GOOGLE_TOKEN, GOOGLE_USER_PROJECT,
    OAUTH_URI, PATH_STYLE, PREFIX, REGION, REQUESTER_PAYS, SCOPE, SECRET_ACCESS_KEY, SESSION_TOKEN,
    SIGNING_NAME, SSE_KEY, SSE_TYPE, TOKEN, URI, WAREHOUSE, is_known,
};
use super::values::ConnectionSettings;

const SIGV4_ENABLED: &str = "rest.sigv4-enabled";
const BASE_KEY: &str = "s3.base.key";

/// Each setting with its aliases, which have spaces between them and are [`normalized`]. An earlier
/// alias wins over a later one.
const ALIASES: [(&str, &str); 20] = [
    (
        REQUESTER_PAYS,
        "s3.requester.pays hive.s3.requester.pays.enabled fs.s3a.requester.pays.enabled",
    ),
    (
        AZURE_SAS_TOKEN,
        "adls.sas.token azure.storage.sas.token fs.azure.sas.fixed.token",
    ),
    (
        GOOGLE_TOKEN,
        "google.oauth.access.token cloudsdk.auth.access.token",
    ),
    (
        GOOGLE_USER_PROJECT,
        "gcs.user.project fs.gs.requester.pays.project.id",
    ),
    (
        ENDPOINT,
        "s3.endpoint ecs.s3.endpoint fs.s3a.endpoint hive.s3.endpoint aws.endpoint.url.s3 \
         aws.s3.endpoint aws.endpoint.url aws.endpoint endpoint.url catalog.s3.endpoint",
    ),
    (
        REGION,
        "s3.region client.region fs.s3a.endpoint.region hive.s3.region aws.region \
         aws.default.region glue.region region",
    ),
    (
        PATH_STYLE,
        "s3.path.style.access fs.s3a.path.style.access hive.s3.path.style.access",
    ),
    (
        ACCESS_KEY_ID,
        "s3.access.key.id ecs.s3.access.key.id client.access.key.id s3.access.key \
         s3.aws.access.key fs.s3a.access.key hive.s3.aws.access.key aws.access.key.id \
         glue.access.key.id accesskeyid credentials.accesskeyid",
    ),
    (
        SECRET_ACCESS_KEY,
        "s3.secret.access.key ecs.s3.secret.access.key client.secret.access.key s3.secret.key \
         s3.aws.secret.key fs.s3a.secret.key hive.s3.aws.secret.key aws.secret.access.key \
         glue.secret.access.key secretaccesskey credentials.secretaccesskey",
    ),
    (
        SESSION_TOKEN,
        "s3.session.token client.session.token fs.s3a.session.token aws.session.token \
         glue.session.token sessiontoken credentials.sessiontoken",
    ),
    (
        SSE_TYPE,
        "s3.server.side.encryption hive.s3.sse.type fs.s3a.encryption.algorithm \
         fs.s3a.server.side.encryption.algorithm",
    ),
    (
        SSE_KEY,
        "s3.sse.kms.key.id hive.s3.sse.kms.key.id fs.s3a.encryption.key \
         fs.s3a.server.side.encryption.key",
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
/// The normalized names of properties that are not settings, but shape some.
const HINTS: &str = "type catalog.type catalog.impl iceberg.catalog.type rest.sigv4.enabled \
                     rest.auth.type s3.base.key auth.oauth2.client.id auth.oauth2.client.secret \
                     s3.force.virtual.addressing hive.metastore.uri glue.id \
                     fs.s3a.connection.ssl.enabled";

/// Puts a name in lower case, with a dot for each dash and underscore.
fn normalized(name: &str) -> String {
    name.to_ascii_lowercase().replace(['-', '_'], ".")
}

/// Whether a property of this name has any bearing on the settings.
pub(super) fn is_understood(name: &str) -> bool {
    let normalized_name = normalized(name);
    let mut other_names = ALIASES
        .iter()
        .map(|(_, aliases)| *aliases)
        .chain([HINTS])
        .flat_map(str::split_whitespace);
    is_known(name) || other_names.any(|other| other == normalized_name)
}

/// Gives the last value that is not blank, under any spelling of `name`.
pub(super) fn find_property<'a>(properties: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let name = normalized(name);
    let (_, value) = properties
        .iter()
        .rfind(|(given, value)| normalized(given) == name && !trim_pasted(value).is_empty())?;
    Some(trim_pasted(value))
}

/// Turns properties into settings. A setting's own name wins over an alias, and an alias over what
/// a hint implies.
pub(super) fn translate(properties: Vec<(String, String)>) -> ConnectionSettings {
    let mut settings = implied_by_hints(&properties);
    for (name, aliases) in ALIASES {
        let value = aliases
            .split(' ')
            .find_map(|alias| find_property(&properties, alias));
        if let Some(value) = value {
            settings.set(name, value);
        }
    }
    for (name, value) in &properties {
        if is_known(name) && !trim_pasted(value).is_empty() {
            settings.set(name, value);
        }
    }

    if has_value(&properties, "fs.s3a.connection.ssl.enabled", "false")
        && let Some(endpoint) = settings.value(ENDPOINT)
        && !endpoint.contains("://")
    {
        settings.set(ENDPOINT, &format!("http://{endpoint}"));
    }
    if has_value(&properties, SIGV4_ENABLED, "false") {
        settings.set(SIGNING_NAME, "");
    }
    settings.normalize_encryption();
    // A dash is the draft ECS catalog's word for no region.
    if settings.get(REGION) == "-" {
        settings.set(REGION, "");
    }
    settings
}

fn implied_by_hints(properties: &[(String, String)]) -> ConnectionSettings {
    let mut settings = ConnectionSettings::default();
    if has_value(properties, SIGV4_ENABLED, "true")
        || has_value(properties, "rest.auth.type", "sigv4")
    {
        settings.set(SIGNING_NAME, "execute-api");
    }
    if has_value(properties, "s3.force-virtual-addressing", "true") {
        settings.set(PATH_STYLE, "false");
    }
    if let Some(base) = find_property(properties, BASE_KEY) {
        settings.set(WAREHOUSE, &format!("s3://{base}"));
    }
    if let Some(id) = find_property(properties, "auth.oauth2.client-id")
        && let Some(secret) = find_property(properties, "auth.oauth2.client-secret")
    {
        settings.set(CREDENTIAL, &format!("{id}:{secret}"));
    }
    settings
}

fn has_value(properties: &[(String, String)], name: &str, value: &str) -> bool {
    find_property(properties, name).is_some_and(|given| given.eq_ignore_ascii_case(value))
}

impl ConnectionSettings {
    /// Reads properties under Iceberg's names or any engine's, and ignores names that it does not
    /// know.
    pub fn from_properties(properties: impl IntoIterator<Item = (String, String)>) -> Self {
        translate(properties.into_iter().collect())
    }
}
