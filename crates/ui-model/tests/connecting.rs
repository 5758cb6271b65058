//! Links, the opening form, and which secrets go to which address.

#![cfg(test)]

use icesonde_client::settings::paste::{is_settings, parse};
use icesonde_client::settings::saved::{AuthKind, SavedConnection, Secrets};
use icesonde_client::{ConnectionSettings, OpenRequest};
use icesonde_ui_model::form::OpenForm;
use icesonde_ui_model::route::{OpenTarget, Route, View};
use icesonde_ui_model::secret_store::{MissingInput, SecretStore};

fn settings(pairs: &[(&str, &str)]) -> ConnectionSettings {
    pairs
        .iter()
        .fold(ConnectionSettings::default(), |settings, (name, value)| {
            settings.with(name, value)
        })
}

fn target_of(fragment: &str) -> OpenTarget {
    Route::parse(fragment).target.unwrap()
}

#[test]
fn a_frozen_catalog_link_keeps_its_meaning_and_takes_no_secret() {
    let link =
        "#open=db.t&header.Polaris-Realm=r&uri=https://c.example&warehouse=w&auth=token&view=share";
    let settings = settings(&[
        ("uri", "https://c.example"),
        ("warehouse", "w"),
        ("header.Polaris-Realm", "r"),
    ]);
    let route = Route {
        view: View::Share,
        ..Route::opening(OpenTarget {
            location: "db.t".into(),
            settings,
            auth: AuthKind::Token,
        })
    };
    assert_eq!(
        Route::parse(&format!(
            "{link}&token=x&header.X-Api-Key=x&s3.secret-access-key=x"
        )),
        route
    );
    assert!(Route::parse(link) == route && route.fragment() == link);
}

#[test]
fn a_secret_is_given_back_only_for_the_addresses_that_it_was_entered_for() {
    let mut store = SecretStore::default();
    let typed = settings(&[
        ("uri", " c.example/v1/ "),
        ("token", "SECRET"),
        ("header.X-Api-Key", "SECRET"),
    ]);
    let link = Route::opening(store.admit(&OpenRequest::new("db.t", typed), 0).unwrap()).fragment();
    assert_eq!(link, "#open=db.t&uri=https://c.example&auth=token");
    let token = |link: &str| {
        store
            .open_request(&target_of(link), None)
            .map(|found| found.settings.get("token").to_owned())
    };
    assert_eq!(
        token(&format!("{link}&warehouse=other")),
        Ok("SECRET".into())
    );
    for change in [
        "endpoint=https://x.example",
        "oauth2-server-uri=https://x.example",
        "proxy-path=/x",
    ] {
        assert_eq!(
            token(&format!("{link}&{change}")),
            Err(MissingInput::Secret(AuthKind::Token)),
            "{change}"
        );
    }
    assert_eq!(
        token(&link.replace("c.example", "c.example/x")),
        Err(MissingInput::Secret(AuthKind::Token))
    );
    assert_eq!(
        token("#uri=https://c.example&endpoint=https://x.example"),
        Err(MissingInput::Consent)
    );
}

#[test]
fn pasting_adds_to_the_form_but_keys_do_not_follow_to_another_store() {
    let mut form = OpenForm::from_request(&OpenRequest::new(
        "s3://b/t",
        settings(&[("s3.endpoint", "a.example")]),
    ));
    let mut paste = |text| {
        form.paste(&parse(text).unwrap()[0]);
        form.settings
            .iter()
            .map(|(_, value)| value.to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        paste("AWS_ACCESS_KEY_ID=A AWS_SECRET_ACCESS_KEY=a AWS_SESSION_TOKEN=t"),
        ["A", "a.example", "a", "t"]
    );
    assert_eq!(
        paste("AWS_ACCESS_KEY_ID=B AWS_SECRET_ACCESS_KEY=b"),
        ["B", "a.example", "b"]
    );
    assert_eq!(paste("AWS_ENDPOINT_URL=b.example"), ["b.example"]);
}

fn with_key(location: &str, endpoint: &str, id: &str) -> OpenRequest {
    OpenRequest::new(
        location,
        settings(&[
            ("s3.endpoint", endpoint),
            ("s3.access-key-id", id),
            ("s3.secret-access-key", "SECRET"),
        ]),
    )
}

/// The key with which a page opens, given the connection that the history has for it.
fn key_of(
    store: &mut SecretStore,
    target: &OpenTarget,
    remembered: Option<&str>,
) -> Option<String> {
    store.choose(target, remembered);
    store
        .open_request(target, None)
        .ok()
        .map(|found| found.settings.get("s3.access-key-id").to_owned())
}

#[test]
fn connections_to_one_store_keep_their_own_keys() {
    let saved = |name, secrets| {
        SavedConnection::new(name, &with_key("s3://b/wh", "a.example", name), secrets).unwrap()
    };
    let mut store = SecretStore::default();
    for (name, secrets) in [
        ("RO", Secrets::Keep),
        ("Admin", Secrets::Keep),
        ("Asks", Secrets::Omit),
    ] {
        store.keep_saved(name, &saved(name, secrets));
    }
    let link = OpenTarget {
        settings: saved("RO", Secrets::Omit).settings,
        auth: AuthKind::Keys,
        ..OpenTarget::at("s3://b/wh")
    };
    assert_eq!(key_of(&mut store, &link, None), None);
    let keys = ["RO", "Admin", "Asks", "typed before a reload"]
        .map(|id| key_of(&mut store, &link, Some(id)));
    assert_eq!(keys, [Some("RO".into()), Some("Admin".into()), None, None]);

    let mut store = SecretStore::default();
    let targets = ["a", "b"].map(|id| {
        store
            .admit(&with_key(&format!("s3://{id}/t"), "a.example", id), 0)
            .unwrap()
    });
    assert_eq!(
        targets.map(|target| key_of(&mut store, &target, None).unwrap()),
        ["a", "b"]
    );
}

#[test]
fn a_link_to_another_bucket_on_amazon_is_not_signed() {
    for (endpoint, key) in [("", None), ("minio.example", Some("mine".to_owned()))] {
        let mut store = SecretStore::default();
        let target = store
            .admit(&with_key("s3://own/t", endpoint, "mine"), 0)
            .unwrap();
        assert_eq!(
            key_of(
                &mut store,
                &OpenTarget {
                    location: "s3://theirs/t".into(),
                    ..target
                },
                None
            ),
            key
        );
    }
}

#[test]
fn pasted_settings_leave_the_location_and_a_warehouse_holds_only_what_is_below_it() {
    let mut form = OpenForm::from_request(&OpenRequest::new(
        "s3://b/wh/db/t",
        settings(&[("warehouse", "s3://b/wh")]),
    ));
    form.paste(
        &parse("catalog:\n  lake:\n    warehouse: s3://b/wh\n    s3.access-key-id: id\n").unwrap()
            [0],
    );
    assert_eq!(
        (&*form.location, form.settings.get("s3.access-key-id")),
        ("s3://b/wh/db/t", "id")
    );
    assert_eq!(
        form.to_request().unwrap().settings.get("warehouse"),
        "s3://b/wh"
    );
    form.location = "s3://b/wh2".into();
    assert_eq!(form.to_request().unwrap().settings.get("warehouse"), "");

    let texts = [
        "export AWS_ACCESS_KEY_ID=a AWS_SECRET_ACCESS_KEY=b",
        "c2VjcmV0==",
        "https://a.example/t?token=x",
    ];
    assert_eq!(texts.map(is_settings), [true, false, false]);
}
