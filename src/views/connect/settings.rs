//! The fields of the form that opens a table or a catalog.

use icesonde_client::settings::{
    ACCESS_KEY_ID, CREDENTIAL, ENDPOINT, OAUTH_URI, PATH_STYLE, PREFIX, PREFIX_MAP, PROXY_PATH,
    REGION, S3_KEYS, SCOPE, SECRET_ACCESS_KEY, SESSION_TOKEN, SIGNER, SIGNING_NAME, SIGNING_REGION,
    SSE_KEY, SSE_TYPE, TOKEN, URI, WAREHOUSE,
};
use icesonde_ui_model::form::OpenForm;
use leptos::prelude::*;

use crate::widgets::{Binding, ChoiceField, FieldKind, Folded, TextField, owned_options};

/// How the form asks for one setting.
struct SettingField {
    name: &'static str,
    label: &'static str,
    placeholder: &'static str,
    kind: FieldKind,
}

static FIELDS: [SettingField; 18] = [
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
        placeholder: "empty for the catalog's own",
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
        placeholder: "empty for the catalog's choice",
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
        placeholder: "empty for the store's",
        kind: FieldKind::Half,
    },
];

/// The settings that are folded away for object storage.
const MORE_FOR_STORAGE: &[&str] = &[PREFIX_MAP, PROXY_PATH, SSE_TYPE, SSE_KEY];
/// The settings that are folded away for a REST catalog.
const MORE_FOR_REST: &[&str] = &[
    OAUTH_URI,
    SCOPE,
    PREFIX,
    SIGNING_NAME,
    SIGNING_REGION,
    PREFIX_MAP,
    PROXY_PATH,
    SSE_TYPE,
    SSE_KEY,
];

/// Each value of the path-style setting, with its text.
const ADDRESSING_STYLES: [(&str, &str); 3] = [
    ("", "Automatic"),
    ("true", "Path style"),
    ("false", "Virtual-host style"),
];

fn field_for(name: &str) -> Option<&'static SettingField> {
    FIELDS.iter().find(|field| field.name == name)
}

fn bind_setting(form: RwSignal<OpenForm>, name: &'static str) -> Binding {
    Binding::new(
        move || form.read().settings.as_typed(name).to_owned(),
        move |text| form.write().settings.set(name, &text),
    )
}

fn has_any(form: RwSignal<OpenForm>, names: &[&str]) -> bool {
    names.iter().any(|name| form.read().settings.has(name))
}

/// A field for each of these settings.
#[component]
fn SettingInputs(form: RwSignal<OpenForm>, names: &'static [&'static str]) -> impl IntoView {
    let fields = names.iter().filter_map(|name| field_for(name));
    let inputs = fields.map(|field| {
        view! {
            <TextField
                label=field.label
                placeholder=field.placeholder
                kind=field.kind
                binding=bind_setting(form, field.name)
            />
        }
    });
    inputs.collect_view()
}

/// A wide, hidden field with no placeholder, for replacing a secret that has run out.
#[component]
pub fn SecretInput(form: RwSignal<OpenForm>, name: &'static str) -> impl IntoView {
    let label = field_for(name)?.label;
    Some(view! { <TextField label kind=FieldKind::WideSecret binding=bind_setting(form, name) /> })
}

/// The fields for an object store's address and keys.
#[component]
fn StoreFields(form: RwSignal<OpenForm>) -> impl IntoView {
    view! {
        <div class="fields">
            <SettingInputs form names=&[ENDPOINT, REGION] />
            <ChoiceField
                label="Addressing"
                options=owned_options(&ADDRESSING_STYLES)
                binding=bind_setting(form, PATH_STYLE)
            />
            <SettingInputs form names=&S3_KEYS />
        </div>
    }
}

/// The fields for a location in object storage, or at a URL.
#[component]
pub fn StorageSettings(form: RwSignal<OpenForm>) -> impl IntoView {
    let location = Binding::new(
        move || form.read().location.clone(),
        move |text| form.write().location = text,
    );
    let has_signer = move || form.read().settings.has(SIGNER);
    let has_more = Signal::derive(move || has_any(form, MORE_FOR_STORAGE));
    view! {
        <TextField
            label="Location"
            placeholder="s3://warehouse/db/orders"
            kind=FieldKind::Wide
            binding=location
        />
        <p class="hint">
            "A warehouse, a table, a metadata file, a share bundle or a data file: s3://, or a \
             public or presigned https:// URL."
        </p>
        <div hidden=move || !form.read().needs_store()>
            <div class="notice with-button" hidden=move || !has_signer()>
                <p>
                    "No keys are needed. URLs are signed by "
                    <span class="code">{move || form.read().settings.get(SIGNER).to_owned()}</span>
                </p>
                <button type="button" on:click=move |_| form.write().settings.set(SIGNER, "")>
                    "Use keys instead"
                </button>
            </div>
            <div hidden=has_signer>
                <StoreFields form />
            </div>
            <Folded title="More settings" is_used=has_more>
                <div class="fields">
                    <SettingInputs form names=MORE_FOR_STORAGE />
                </div>
            </Folded>
        </div>
    }
}

/// The fields for a REST catalog, and for the store that holds its tables.
#[component]
pub fn RestSettings(form: RwSignal<OpenForm>) -> impl IntoView {
    let table = Binding::new(
        move || form.read().table.clone(),
        move |text| form.write().table = text,
    );
    let headers = Binding::new(
        move || form.read().headers.clone(),
        move |text| form.write().headers = text,
    );
    let needs_store = Signal::derive(move || {
        has_any(form, &[ENDPOINT, REGION, ACCESS_KEY_ID, SIGNING_NAME])
            || form.read().settings.get(URI).contains(".amazonaws.com")
    });
    let has_more =
        Signal::derive(move || has_any(form, MORE_FOR_REST) || !form.read().headers.is_empty());
    view! {
        <div class="fields">
            <SettingInputs form names=&[URI, WAREHOUSE] />
            <TextField
                label="Table"
                placeholder="db.orders, or empty to browse"
                kind=FieldKind::Half
                binding=table
            />
            <SettingInputs form names=&[TOKEN, CREDENTIAL] />
        </div>
        <Folded title="Storage" is_used=needs_store>
            <p class="hint">
                "Leave these empty if the catalog gives access to its tables' files. For SigV4, \
                 the keys also sign for the catalog."
            </p>
            <StoreFields form />
        </Folded>
        <Folded title="More settings" is_used=has_more>
            <div class="fields">
                <SettingInputs form names=MORE_FOR_REST />
                <TextField
                    label="Headers"
                    placeholder="Polaris-Realm: main"
                    kind=FieldKind::Lines
                    binding=headers
                />
            </div>
        </Folded>
    }
}
