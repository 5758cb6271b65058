//! `icesonde.propose`, through which a script changes a table.
//!
//! A script cannot turn writing on: it uses the connection that the user has turned it on for.

use std::rc::Rc;

use icesonde_client::parse_table_name;
use icesonde_core::catalog::TableIdentity;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::change::{ChangeStage, ChangeStep, Draft};
use icesonde_ui_model::names::DEFAULT_CATALOG;
use js_sys::Object;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;

use super::js::{bad_input, method, object, properties};
use crate::change_client::{ChangeClient, ChangeObject};
use crate::state::App;

/// Previews an action on a table or, with no table, on the catalog. It writes nothing.
pub async fn propose(app: App, [action, values, table]: [JsValue; 3]) -> Result<JsValue> {
    let Some(writable) = app.writing.writable_catalog.get_untracked() else {
        return Err(Problem::new(Cause::Refused, "writing is off")
            .with_remedy("Open the catalog in this tab, and turn writing on under Change."));
    };
    let catalog = writable.client.take();

    let draft = Draft {
        action: action.as_string().unwrap_or_default(),
        values: properties(&values),
    };
    let has_other_values = values
        .dyn_ref::<Object>()
        .is_some_and(|values| Object::keys(values).length() as usize != draft.values.len());
    if has_other_values {
        return Err(bad_input("a value is not a string").with_remedy(
            "Pass each value as a string, because a JavaScript number loses digits.",
        ));
    }

    let table = table
        .as_string()
        .map(|name| parse_table_name(&name))
        .transpose()?;
    let identity = TableIdentity {
        catalog: DEFAULT_CATALOG.to_owned(),
        name: table.clone().unwrap_or_default(),
        ..TableIdentity::default()
    };
    let client = ChangeClient::open(ChangeObject::InCatalog { catalog, table }, identity).await?;
    let stage = client.propose(draft, Rc::new(drop)).await?;
    Ok(stage_object(&Rc::new(client), &stage))
}

/// Describes a stage to the script, with a method for each step that may follow.
fn stage_object(client: &Rc<ChangeClient>, stage: &ChangeStage) -> JsValue {
    let commit = if stage.needs_table_name {
        step_method(client, ChangeClient::confirmed_commit_step)
    } else {
        step_method(client, |client, _| client.commit_step())
    };
    let look_again = step_method(client, |_, _| ChangeStep::Recheck);
    let delete_files = step_method(client, |_, typed_name| ChangeStep::DeleteFiles {
        typed_name,
    });

    let client = client.clone();
    let files = method(move |_| {
        let client = client.clone();
        async move { Ok(client.file_list().await?.into()) }
    });
    object([
        ("state", stage.state.name().into()),
        ("text", (&stage.text).into()),
        ("commit", commit),
        ("lookAgain", look_again),
        ("deleteFiles", delete_files),
        ("files", files),
    ])
}

/// Makes a method that takes one step, which `make_step` builds from the method's first argument.
fn step_method(
    client: &Rc<ChangeClient>,
    make_step: fn(&ChangeClient, String) -> ChangeStep,
) -> JsValue {
    let client = client.clone();
    method(move |[argument, ..]| {
        let step = make_step(&client, argument.as_string().unwrap_or_default());
        let client = client.clone();
        async move {
            let stage = client.advance(step, Rc::new(drop)).await?;
            Ok(stage_object(&client, &stage))
        }
    })
}
