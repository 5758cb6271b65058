//! The fields of the form that opens a table or a catalog.

use icesonde_client::AddressScheme;
use icesonde_client::settings::{
    ACCESS_KEY_ID, AZURE_ENDPOINT, AZURE_SAS_TOKEN, CATALOG_PROXY_PATH, CREDENTIAL, ENDPOINT,
    GOOGLE_ENDPOINT, GOOGLE_TOKEN, GOOGLE_USER_PROJECT, OAUTH_URI, PATH_STYLE, PREFIX, PREFIX_MAP,
    PROXY_PATH, REGION, REQUESTER_PAYS, S3_KEYS, SCOPE, SIGNER, SIGNING_NAME, SIGNING_REGION,
    SSE_KEY, SSE_TYPE, TOKEN, URI, WAREHOUSE,
};
use icesonde_ui_model::form::OpenForm;
use leptos::prelude::*;

use super::fields::field_for;
use crate::net::site;
use crate::widgets::{Binding, ChoiceField, FieldKind, Folded, Switch, TextField, owned_options};

/// The settings that are folded away for S3, besides the prefix map and who pays.
const MORE_FOR_S3: &[&str] = &[PROXY_PATH, SSE_TYPE, SSE_KEY];
/// The settings that are folded away for a REST catalog.
const MORE_FOR_REST: &[&str] = &[
    OAUTH_URI,
    SCOPE,
    PREFIX,
    SIGNING_NAME,
    SIGNING_REGION,
    CATALOG_PROXY_PATH,
    PREFIX_MAP,
    PROXY_PATH,
    SSE_TYPE,
    SSE_KEY,
];

/// The settings for Azure Storage.
const FOR_AZURE: &[&str] = &[AZURE_SAS_TOKEN, AZURE_ENDPOINT];
/// The settings for Google Cloud Storage.
const FOR_GOOGLE: &[&str] = &[GOOGLE_TOKEN, GOOGLE_ENDPOINT, GOOGLE_USER_PROJECT];

/// Each value of the requester-pays setting, with its text.
const PAYERS: [(&str, &str); 2] = [("", "Bucket owner pays"), ("true", "Requester pays")];

/// Each value of the path-style setting, with its text.
const ADDRESSING_STYLES: [(&str, &str); 3] = [
    ("", "Automatic"),
    ("true", "Path style"),
    ("false", "Virtual-host style"),
];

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

/// The fields for these settings, laid out as a group of their own.
#[component]
fn FieldGroup(form: RwSignal<OpenForm>, names: &'static [&'static str]) -> impl IntoView {
    view! {
        <div class="fields">
            <SettingInputs form names />
        </div>
    }
}

/// A wide, hidden field with no placeholder, for replacing a secret that has run out.
#[component]
pub fn SecretInput(form: RwSignal<OpenForm>, name: &'static str) -> impl IntoView {
    let label = field_for(name)?.label;
    Some(view! { <TextField label kind=FieldKind::WideSecret binding=bind_setting(form, name) /> })
}

/// The choice of who pays for requests to S3.
#[component]
fn PayerField(form: RwSignal<OpenForm>) -> impl IntoView {
    view! {
        <ChoiceField
            label="S3 request billing"
            options=owned_options(&PAYERS)
            binding=bind_setting(form, REQUESTER_PAYS)
        />
    }
}

/// Says that no secret need be entered, while the launcher would sign for the form.
#[component]
fn LauncherHint(form: RwSignal<OpenForm>) -> impl IntoView {
    let launcher = site::launcher()?;
    let is_hidden = move || !launcher.has_upstreams || form.read().settings.has_own_store_access();
    Some(view! {
        <p class="hint" hidden=is_hidden>
            "Leave the fields below empty to have the launcher sign requests for the buckets that \
             it was started with."
        </p>
    })
}

/// The fields for an S3 store's address and keys.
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
    let has_more = Signal::derive(move || {
        has_any(form, MORE_FOR_S3) || has_any(form, &[PREFIX_MAP, REQUESTER_PAYS])
    });
    let store_fields = move |store| match store {
        AddressScheme::Azure => view! { <FieldGroup form names=FOR_AZURE /> }.into_any(),
        AddressScheme::Google => view! { <FieldGroup form names=FOR_GOOGLE /> }.into_any(),
        _ => view! { <StoreFields form /> }.into_any(),
    };
    view! {
        <TextField
            label="Location"
            placeholder="s3://warehouse/db/orders"
            kind=FieldKind::Wide
            binding=location
        />
        <p class="hint">
            "A warehouse, a table, a metadata file, a share bundle or a data file: s3://, \
             abfss://, gs://, or a public or presigned https:// URL."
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
                <LauncherHint form />
                <Switch on=Memo::new(move |_| form.read().store()) children=store_fields />
            </div>
            <Folded title="More settings" is_used=has_more>
                <div class="fields">
                    <SettingInputs form names=&[PREFIX_MAP] />
                </div>
                <div class="fields" hidden=move || form.read().store() != AddressScheme::S3>
                    <SettingInputs form names=MORE_FOR_S3 />
                    <PayerField form />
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
    let has_other_store =
        Signal::derive(move || has_any(form, FOR_AZURE) || has_any(form, FOR_GOOGLE));
    let needs_store = Signal::derive(move || {
        has_other_store.get()
            || has_any(form, &[ENDPOINT, REGION, ACCESS_KEY_ID, SIGNING_NAME])
            || form.read().settings.get(URI).contains(".amazonaws.com")
    });
    let has_more = Signal::derive(move || {
        has_any(form, MORE_FOR_REST)
            || has_any(form, &[REQUESTER_PAYS])
            || !form.read().headers.is_empty()
    });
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
                "Leave these fields empty if the catalog vends credentials or signs requests. With \
                 SigV4, the keys also sign catalog requests."
            </p>
            <StoreFields form />
            <Folded title="Azure or Google" is_used=has_other_store>
                <FieldGroup form names=FOR_AZURE />
                <FieldGroup form names=FOR_GOOGLE />
            </Folded>
        </Folded>
        <Folded title="More settings" is_used=has_more>
            <div class="fields">
                <SettingInputs form names=MORE_FOR_REST />
                <PayerField form />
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
