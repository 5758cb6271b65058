//! `icesonde.propose`. A script cannot turn writing on: it uses the connection that the user has turned it on for.

use std::rc::Rc;

use icesonde_client::levels;
use icesonde_core::catalog::TableIdentity;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::change::{ChangeStage, ChangeStep, Draft};
use js_sys::Object as Members;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;

use super::{bad_input, method, object, properties};
use crate::change_client::{ChangeClient, ChangeObject};
use crate::state::{App, USUAL_CATALOG};

pub async fn propose(app: App, [action, values, table]: [JsValue; 3]) -> Result<JsValue> {
    let off = || {
        Problem::new(Cause::Refused, "writing is off")
            .remedy("Open the catalog in this tab, and turn writing on under Change.")
    };
    let catalog = app
        .writing
        .on
        .get_untracked()
        .ok_or_else(off)?
        .catalog
        .take();
    let draft = Draft {
        action: action.as_string().unwrap_or_default(),
        values: properties(&values),
    };
    if values
        .dyn_ref::<Members>()
        .is_some_and(|values| Members::keys(values).length() as usize != draft.values.len())
    {
        return Err(bad_input("a value is not a string")
            .remedy("Pass each as it would be typed: a number loses digits."));
    }
    let table = table.as_string().map(|name| levels(&name)).transpose()?;
    let subject = TableIdentity {
        catalog: USUAL_CATALOG.to_owned(),
        name: table.clone().unwrap_or_default(),
        ..TableIdentity::default()
    };
    let client =
        Rc::new(ChangeClient::open(ChangeObject::InCatalog(catalog, table), subject).await?);
    Ok(told(&client, &client.propose(draft, Rc::new(drop)).await?))
}

fn told(client: &Rc<ChangeClient>, stage: &ChangeStage) -> JsValue {
    let step = |make: fn(&ChangeClient, String) -> ChangeStep| {
        let client = client.clone();
        method(move |[argument, ..]| {
            let (step, client) = (
                make(&client, argument.as_string().unwrap_or_default()),
                client.clone(),
            );
            async move { Ok(told(&client, &client.advance(step, Rc::new(drop)).await?)) }
        })
    };
    let listing = client.clone();
    let files = method(move |_| {
        let client = listing.clone();
        async move { Ok(client.file_list().await?.into()) }
    });
    object([
        ("state", stage.state.name().into()),
        ("text", (&stage.text).into()),
        ("commit", step(|client, _| client.commit_step())),
        ("lookAgain", step(|_, _| ChangeStep::LookAgain)),
        (
            "deleteFiles",
            step(|_, typed_name| ChangeStep::DeleteFiles { typed_name }),
        ),
        ("files", files),
    ])
}
