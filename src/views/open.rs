//! The opening page: the form, a local folder, and the demo.

use icesonde_access::{Address, S3Options, Scheme};
use icesonde_present::route::{Auth, Place, Route};
use leptos::prelude::*;
use web_sys::{Event, HtmlInputElement, SubmitEvent};

use crate::net::local::LocalFolder;
use crate::state::{App, DEMO_TABLES, Opening};
use crate::widgets::{Card, note, problem};

#[derive(Clone, Copy, Default)]
struct Form {
    location: RwSignal<String>,
    endpoint: RwSignal<String>,
    region: RwSignal<String>,
    style: RwSignal<String>,
    access_key_id: RwSignal<String>,
    secret_access_key: RwSignal<String>,
    session_token: RwSignal<String>,
}

impl Form {
    fn fill(self, location: String, options: S3Options) {
        self.location.set(location);
        self.endpoint.set(options.endpoint);
        self.region.set(options.region);
        self.style.set(options.path_style.map(|is_path| is_path.to_string()).unwrap_or_default());
        self.access_key_id.set(options.access_key_id);
        self.secret_access_key.set(options.secret_access_key);
        self.session_token.set(options.session_token);
    }

    fn options(self) -> S3Options {
        S3Options {
            endpoint: self.endpoint.get_untracked(),
            region: self.region.get_untracked(),
            path_style: self.style.get_untracked().parse().ok(),
            access_key_id: self.access_key_id.get_untracked(),
            secret_access_key: self.secret_access_key.get_untracked(),
            session_token: self.session_token.get_untracked(),
        }
    }

    /// Whether the location box already means this place, as it does just after the form was sent.
    fn names(self, place: &Place) -> bool {
        let is_same_store =
            self.options().public_settings().is_ok_and(|store| store == (place.endpoint.clone(), place.region.clone()));
        Address::parse(&self.location.get_untracked()).is_ok_and(|address| {
            address.public_text() == place.location && (is_same_store || address.scheme != Scheme::S3)
        })
    }
}

pub fn open_view() -> AnyView {
    let (app, form) = (App::get(), Form::default());
    let place = app.select(|route| route.place.clone());
    Effect::new(move || {
        let typed_place =
            place.get().or_else(|| app.last_typed.get_value()).filter(|place| !place.location.starts_with("demo:"));
        if let Some(place) = typed_place.filter(|place| !form.names(place)) {
            form.fill(place.location.clone(), app.options_for(&place));
        }
    });
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        match Address::parse(&form.location.get_untracked()) {
            Ok(address) => app.open(&address, &form.options()),
            Err(failure) => app.fail(failure),
        }
    };
    let is_not_s3 = move || Address::parse(&form.location.get()).is_ok_and(|address| address.scheme != Scheme::S3);
    let demo = Route::opening(Place { location: DEMO_TABLES[0].to_owned(), ..Place::default() }).fragment();
    view! {
        <main class="welcome">
            <h1>"Look inside an Iceberg table"</h1>
            <p class="lead">
                "Its history, file sizes, partition skew and rows, read by this tab straight from your storage. "
                "There is no server in between."
            </p>
            <div class="ways">
                <Card title="From object storage">
                    <form on:submit=submit autocomplete="off">
                        {field("location", "Location", "s3://warehouse/db/orders", "text", form.location)}
                        <p class="hint">"A table's folder, a metadata file, or a Parquet, CSV or JSON Lines file: s3://, or a public or presigned https:// URL."</p>
                        <fieldset hidden=is_not_s3>
                            {field("endpoint", "Endpoint", "empty for Amazon S3", "text", form.endpoint)}
                            {field("region", "Region", "us-east-1", "text", form.region)}
                            <div class="field style">
                                <label for="style">"Addressing"</label>
                                <select id="style" bind:value=form.style>
                                    <option value="">"Automatic"</option>
                                    <option value="true">"Path style"</option>
                                    <option value="false">"Virtual-host style"</option>
                                </select>
                            </div>
                            {field("access-key-id", "Access key id", "empty for a public bucket", "text", form.access_key_id)}
                            {field("secret-access-key", "Secret access key", "", "password", form.secret_access_key)}
                            {field("session-token", "Session token", "only for temporary keys", "password", form.session_token)}
                        </fieldset>
                        <div class="actions">
                            <button type="submit" class="primary">"Open"</button>
                            <span class="hint">"Keys stay in this tab's memory, and only sign URLs."</span>
                        </div>
                        {move || outcome(app)}
                    </form>
                </Card>
                <div class="stack">
                    <Card title="Try the demo">
                        <p>"A month of a shop's orders, with small streaming files, a hot partition, deletes, a branch and a rollback."</p>
                        <div class="actions"><a class="button primary" href=demo>"Open the demo table"</a></div>
                    </Card>
                    <Card title="From this computer" class="drop">
                        <p>"Drop a table's folder, or a Parquet, CSV or JSON Lines file, anywhere on this page. Nothing is uploaded."</p>
                        <div class="actions">{picker(app, "Choose a folder", true)}{picker(app, "Choose a file", false)}</div>
                    </Card>
                </div>
            </div>
        </main>
    }
    .into_any()
}

fn field(
    id: &'static str,
    label: &'static str,
    hint: &'static str,
    kind: &'static str,
    value: RwSignal<String>,
) -> AnyView {
    view! {
        <div class=format!("field {id}")>
            <label for=id>{label}</label>
            <input id=id type=kind class="code" placeholder=hint spellcheck="false" autocapitalize="off" autocomplete="off" bind:value=value />
        </div>
    }
    .into_any()
}

fn picker(app: App, text: &'static str, is_folder: bool) -> AnyView {
    let open = move |event: Event| {
        let input: HtmlInputElement = event_target(&event);
        if let Some(folder) = input.files().map(|files| LocalFolder::picked(&files)) {
            input.set_value("");
            app.open_local(async { Ok(folder) });
        }
    };
    view! { <label class="button">{text}<input type="file" class="unseen" prop:webkitdirectory=is_folder on:change=open /></label> }.into_any()
}

fn outcome(app: App) -> AnyView {
    match app.opening.get() {
        Opening::Nothing | Opening::Open(_) => ().into_any(),
        Opening::Failed(failure) => problem(&failure),
        Opening::NeedsSecret(Auth::Presigned) => note("Paste the presigned URL again.", "A link never holds its signature.".to_owned()),
        Opening::NeedsSecret(_) => note("Enter the keys to go on.", "A link never holds them. Check first that you know this endpoint.".to_owned()),
        Opening::Busy => view! {
            <div class="notice with-button" role="status">
                <p>"Opening…"</p>
                <button type="button" on:click=move |_| app.fail(icesonde_storage::Problem::cancelled())>"Cancel"</button>
            </div>
        }
        .into_any(),
    }
}
