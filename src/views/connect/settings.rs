//! The form's fields.

use icesonde_client::settings::{
    ACCESS_KEY_ID, CREDENTIAL, ENDPOINT, OAUTH_URI, PATH_STYLE, PREFIX, PREFIX_MAP, PROXY_PATH,
    REGION, S3_KEYS, SCOPE, SECRET_ACCESS_KEY, SESSION_TOKEN, SIGNER, SIGNING_NAME, SIGNING_REGION,
    SSE_KEY, SSE_TYPE, TOKEN, URI, WAREHOUSE,
};
use icesonde_ui_model::form::OpenForm;
use leptos::prelude::*;

use crate::widgets::{Binding, FieldKind, choice_field, field, fields, folded, options};

/// Each setting's name, label and placeholder.
const FIELDS: [(&str, &str, &str, FieldKind); 18] = [
    (ENDPOINT, "Endpoint", "empty for Amazon S3", FieldKind::Wide),
    (REGION, "Region", "us-east-1", FieldKind::Half),
    (
        ACCESS_KEY_ID,
        "Access key id",
        "empty for a public bucket",
        FieldKind::Half,
    ),
    (
        SECRET_ACCESS_KEY,
        "Secret access key",
        "",
        FieldKind::HalfSecret,
    ),
    (
        SESSION_TOKEN,
        "Session token",
        "only for temporary keys",
        FieldKind::WideSecret,
    ),
    (
        PREFIX_MAP,
        "Prefix map",
        "hdfs://namenode/warehouse = s3://bucket/warehouse",
        FieldKind::Lines,
    ),
    (
        PROXY_PATH,
        "Proxy path",
        "/store, if this site forwards that path to the endpoint",
        FieldKind::Wide,
    ),
    (
        SSE_TYPE,
        "Encryption of new files",
        "s3, kms or dsse-kms",
        FieldKind::Half,
    ),
    (
        SSE_KEY,
        "KMS key id",
        "empty for the account's default",
        FieldKind::Half,
    ),
    (
        URI,
        "Catalog URI",
        "https://catalog.example.com/api/catalog",
        FieldKind::Wide,
    ),
    (
        WAREHOUSE,
        "Warehouse",
        "if the catalog has several",
        FieldKind::Half,
    ),
    (TOKEN, "Bearer token", "", FieldKind::HalfSecret),
    (
        CREDENTIAL,
        "Client credential",
        "id:secret, for OAuth2",
        FieldKind::HalfSecret,
    ),
    (
        OAUTH_URI,
        "Token server",
        "empty for the catalog's own",
        FieldKind::Wide,
    ),
    (SCOPE, "Scope", "catalog", FieldKind::Half),
    (
        PREFIX,
        "Prefix",
        "empty for the catalog's choice",
        FieldKind::Half,
    ),
    (
        SIGNING_NAME,
        "SigV4 service",
        "s3tables or glue",
        FieldKind::Half,
    ),
    (
        SIGNING_REGION,
        "SigV4 region",
        "empty for the store's",
        FieldKind::Half,
    ),
];

fn setting(form: RwSignal<OpenForm>, name: &'static str) -> Binding {
    Binding::new(
        move || form.read().settings.as_typed(name).to_owned(),
        move |text| form.write().settings.set(name, &text),
    )
}

fn input(form: RwSignal<OpenForm>, name: &str) -> AnyView {
    let known = FIELDS.iter().find(|(known, ..)| *known == name);
    known
        .map(|&(name, label, hint, input)| field(label, hint, input, setting(form, name)))
        .into_any()
}

/// With no placeholder, for replacing one that has run out.
pub fn secret_field(form: RwSignal<OpenForm>, name: &str) -> AnyView {
    let known = FIELDS.iter().find(|(known, ..)| *known == name);
    known
        .map(|&(name, label, ..)| field(label, "", FieldKind::WideSecret, setting(form, name)))
        .into_any()
}

fn inputs(form: RwSignal<OpenForm>, names: &[&str]) -> Vec<AnyView> {
    names.iter().map(|name| input(form, name)).collect()
}

fn has_any(form: RwSignal<OpenForm>, names: &'static [&'static str]) -> Signal<bool> {
    Signal::derive(move || names.iter().any(|name| form.read().settings.has(name)))
}

fn store(form: RwSignal<OpenForm>) -> AnyView {
    let styles = options(&[
        ("", "Automatic"),
        ("true", "Path style"),
        ("false", "Virtual-host style"),
    ]);
    let mut all = inputs(form, &[ENDPOINT, REGION]);
    all.push(choice_field(
        "Addressing",
        styles,
        setting(form, PATH_STYLE),
    ));
    all.extend(inputs(form, &S3_KEYS));
    fields(all)
}

pub fn for_storage(form: RwSignal<OpenForm>) -> AnyView {
    const MORE: [&str; 4] = [PREFIX_MAP, PROXY_PATH, SSE_TYPE, SSE_KEY];
    let location = Binding::new(
        move || form.read().location.clone(),
        move |text| form.write().location = text,
    );
    let has_signer = has_any(form, &[SIGNER]);
    view! {
        {field("Location", "s3://warehouse/db/orders", FieldKind::Wide, location)}
        <p class="hint">"A warehouse, a table, a metadata file, a share bundle or a data file: s3://, or a public or presigned https:// URL."</p>
        <div hidden=move || !form.read().needs_store()>
            <div class="notice with-button" hidden=move || !has_signer.get()>
                <p>"No keys are needed. URLs are signed by "<span class="code">{move || form.read().settings.get(SIGNER).to_owned()}</span></p>
                <button type="button" on:click=move |_| form.write().settings.set(SIGNER, "")>"Use keys instead"</button>
            </div>
            <div hidden=has_signer>{store(form)}</div>
            {folded("More settings", has_any(form, &MORE), fields(inputs(form, &MORE)))}
        </div>
    }
    .into_any()
}

pub fn for_rest(form: RwSignal<OpenForm>) -> AnyView {
    const MORE: [&str; 9] = [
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
    let table = Binding::new(
        move || form.read().table.clone(),
        move |text| form.write().table = text,
    );
    let headers = Binding::new(
        move || form.read().headers.clone(),
        move |text| form.write().headers = text,
    );
    let mut main = inputs(form, &[URI, WAREHOUSE]);
    main.push(field(
        "Table",
        "db.orders, or empty to browse",
        FieldKind::Half,
        table,
    ));
    main.extend(inputs(form, &[TOKEN, CREDENTIAL]));
    let mut more = inputs(form, &MORE);
    more.push(field(
        "Headers",
        "Polaris-Realm: main",
        FieldKind::Lines,
        headers,
    ));
    let has_more = has_any(form, &MORE);
    let needs_keys =
        Signal::derive(move || form.read().settings.get(URI).contains(".amazonaws.com"));
    let has_store = has_any(form, &[ENDPOINT, REGION, ACCESS_KEY_ID, SIGNING_NAME]);
    let storage = view! { <p class="hint">"Leave these empty if the catalog gives access to its tables' files. For SigV4, the keys also sign for the catalog."</p>{store(form)} };
    view! {
        {fields(main)}
        {folded("Storage", Signal::derive(move || has_store.get() || needs_keys.get()), storage.into_any())}
        {folded("More settings", Signal::derive(move || has_more.get() || !form.read().headers.is_empty()), fields(more))}
    }
    .into_any()
}
