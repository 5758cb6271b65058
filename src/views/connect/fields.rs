//! How the form asks for each setting.

use icesonde_client::settings::{
    ACCESS_KEY_ID, AZURE_ENDPOINT, AZURE_SAS_TOKEN, AZURE_TOKEN, CATALOG_PROXY_PATH, CREDENTIAL,
    ENDPOINT, GOOGLE_ENDPOINT, GOOGLE_TOKEN, GOOGLE_USER_PROJECT, OAUTH_URI, PREFIX, PREFIX_MAP,
    PROXY_PATH, REGION, SCOPE, SECRET_ACCESS_KEY, SESSION_TOKEN, SIGNING_NAME, SIGNING_REGION,
    SSE_KEY, SSE_TYPE, TOKEN, URI, WAREHOUSE,
};

use crate::widgets::FieldKind;

/// How the form asks for one setting.
pub(super) struct SettingField {
    pub name: &'static str,
    pub label: &'static str,
    pub placeholder: &'static str,
    pub kind: FieldKind,
}

static FIELDS: [SettingField; 25] = [
    SettingField {
        name: AZURE_SAS_TOKEN,
        label: "SAS token",
        placeholder: "sv=…&sig=…, with read and list permissions",
        kind: FieldKind::WideSecret,
    },
    SettingField {
        name: AZURE_TOKEN,
        label: "Entra token",
        placeholder: "",
        kind: FieldKind::WideSecret,
    },
    SettingField {
        name: AZURE_ENDPOINT,
        label: "Blob endpoint",
        placeholder: "empty for the account's default",
        kind: FieldKind::Wide,
    },
    SettingField {
        name: GOOGLE_TOKEN,
        label: "Google OAuth token",
        placeholder: "from gcloud auth print-access-token",
        kind: FieldKind::WideSecret,
    },
    SettingField {
        name: GOOGLE_ENDPOINT,
        label: "Google endpoint",
        placeholder: "empty for storage.googleapis.com",
        kind: FieldKind::Half,
    },
    SettingField {
        name: GOOGLE_USER_PROJECT,
        label: "Billing project",
        placeholder: "for a requester-pays bucket",
        kind: FieldKind::Half,
    },
    SettingField {
        name: CATALOG_PROXY_PATH,
        label: "Catalog proxy path",
        placeholder: "/catalog, if this site forwards that path to the catalog's host",
        kind: FieldKind::Wide,
    },
    SettingField {
        name: ENDPOINT,
        label: "Endpoint",
        placeholder: "empty for Amazon S3",
        kind: FieldKind::Wide,
    },
    SettingField {
        name: REGION,
        label: "Region",
        placeholder: "us-east-1",
        kind: FieldKind::Half,
    },
    SettingField {
        name: ACCESS_KEY_ID,
        label: "Access key id",
        placeholder: "empty for a public bucket",
        kind: FieldKind::Half,
    },
    SettingField {
        name: SECRET_ACCESS_KEY,
        label: "Secret access key",
        placeholder: "",
        kind: FieldKind::HalfSecret,
    },
    SettingField {
        name: SESSION_TOKEN,
        label: "Session token",
        placeholder: "only for temporary keys",
        kind: FieldKind::WideSecret,
    },
    SettingField {
        name: PREFIX_MAP,
        label: "Prefix map",
        placeholder: "hdfs://namenode/warehouse = s3://bucket/warehouse",
        kind: FieldKind::Lines,
    },
    SettingField {
        name: PROXY_PATH,
        label: "Proxy path",
        placeholder: "/store, if this site forwards that path to the endpoint",
        kind: FieldKind::Wide,
    },
    SettingField {
        name: SSE_TYPE,
        label: "Encryption of new files",
        placeholder: "s3, kms or dsse-kms",
        kind: FieldKind::Half,
    },
    SettingField {
        name: SSE_KEY,
        label: "KMS key id",
        placeholder: "empty for the account's default",
        kind: FieldKind::Half,
    },
    SettingField {
        name: URI,
        label: "Catalog URI",
        placeholder: "https://catalog.example.com/api/catalog",
        kind: FieldKind::Wide,
    },
    SettingField {
        name: WAREHOUSE,
        label: "Warehouse",
        placeholder: "if the catalog has several",
        kind: FieldKind::Half,
    },
    SettingField {
        name: TOKEN,
        label: "Bearer token",
        placeholder: "",
        kind: FieldKind::HalfSecret,
    },
    SettingField {
        name: CREDENTIAL,
        label: "Client credential",
        placeholder: "id:secret, for OAuth2",
        kind: FieldKind::HalfSecret,
    },
    SettingField {
        name: OAUTH_URI,
        label: "Token server",
        placeholder: "empty for the catalog's own endpoint",
        kind: FieldKind::Wide,
    },
    SettingField {
        name: SCOPE,
        label: "Scope",
        placeholder: "catalog",
        kind: FieldKind::Half,
    },
    SettingField {
        name: PREFIX,
        label: "Prefix",
        placeholder: "empty for the catalog's default",
        kind: FieldKind::Half,
    },
    SettingField {
        name: SIGNING_NAME,
        label: "SigV4 service",
        placeholder: "s3tables or glue",
        kind: FieldKind::Half,
    },
    SettingField {
        name: SIGNING_REGION,
        label: "SigV4 region",
        placeholder: "empty for the storage region",
        kind: FieldKind::Half,
    },
];

/// Finds how the form asks for the setting of this name, if it does.
pub(super) fn field_for(name: &str) -> Option<&'static SettingField> {
    FIELDS.iter().find(|field| field.name == name)
}
