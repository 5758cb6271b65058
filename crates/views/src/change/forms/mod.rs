//! Each action's form, and the typed action that its values stand for.

use icesonde_core::catalog::ChangeTarget;
use icesonde_core::{Problem, Result};
use icesonde_protocol::change::{ActionForm, Draft, SQL};
use icesonde_protocol::diagnosis::{Control, ControlInput};
use icesonde_transaction::action::Action;
use icesonde_transaction::base::BaseVersion;

use self::definition::{AppliesTo, FieldInput, FormDefinition, FormField};
use self::list::{FORMS, OPTIMISE, ROWS};
use self::values::{FormValues, check_size};
use crate::options::Options;

pub(crate) mod catalog_actions;
pub(crate) mod choices;
pub(crate) mod data_actions;
pub(crate) mod definition;
pub(crate) mod list;
pub(crate) mod metadata_actions;
pub(crate) mod properties;
pub(crate) mod values;

/// Reads a filled-in form. It needs nothing of the table's state.
pub(crate) fn parse_form(draft: &Draft, target: &ChangeTarget) -> Result<Action> {
    let form = FORMS
        .iter()
        .find(|form| form.id == draft.action)
        .ok_or_else(|| {
            let known = Vec::from_iter(FORMS.iter().map(|form| form.id).chain([SQL])).join(", ");
            Problem::bad_input("there is no such action")
                .remedy(format!("The actions are {known}."))
        })?;
    for (name, value) in &draft.values {
        if !form.fields.iter().any(|field| field.name == name) {
            let known = Vec::from_iter(form.fields.iter().map(|field| field.name)).join(", ");
            return Err(
                Problem::bad_input(format!("{} has no field \"{name}\"", form.id))
                    .remedy(format!("Its fields are {known}.")),
            );
        }
        check_size(name, value)?;
    }
    (form.parse)(FormValues {
        options: Options(&draft.values),
        target,
    })
    .map_err(|problem| with_label(form, problem))
}

/// [`Options`] knows a field by its name, and the user by its label.
fn with_label(form: &FormDefinition, problem: Problem) -> Problem {
    let relabel = |field: &FormField| {
        let value = problem
            .detail
            .strip_prefix(field.name)?
            .strip_prefix(" cannot be ")?;
        Some(format!("\"{}\" cannot be {value}", field.label))
    };
    match form.fields.iter().find_map(relabel) {
        Some(detail) => Problem { detail, ..problem },
        None => problem,
    }
}

/// For a table, or with none for its catalog.
pub(crate) fn forms(base: Option<BaseVersion>) -> Vec<ActionForm> {
    let elsewhere = if base.is_some() {
        AppliesTo::Catalog
    } else {
        AppliesTo::Table
    };
    let control = |FormField { name, label, input }: &FormField| {
        let (default, input) = match (input, &base) {
            (FieldInput::Text(example), _) => ((*example).to_owned(), ControlInput::Text),
            (FieldInput::Lines(example), _) => ((*example).to_owned(), ControlInput::Lines),
            (FieldInput::File, _) => (
                "e.g. s3://lake/in/orders.csv".to_owned(),
                ControlInput::File,
            ),
            (FieldInput::Date, _) => (String::new(), ControlInput::Date),
            (FieldInput::Fixed(all), _) => {
                let all = Vec::from_iter(
                    all.iter()
                        .map(|(value, text)| ((*value).to_owned(), (*text).to_owned())),
                );
                (all.first()?.0.clone(), ControlInput::Choice(all))
            }
            (FieldInput::Choice(all), Some(base)) => {
                (String::new(), ControlInput::Choice(all(base)))
            }
            (FieldInput::TextWithExample(own), Some(base)) => (own(base), ControlInput::Text),
            (FieldInput::Table, None) => ("e.g. sales.orders".to_owned(), ControlInput::Text),
            _ => return None,
        };
        Some(Control {
            name: (*name).to_owned(),
            label: (*label).to_owned(),
            default,
            input,
        })
    };
    let form = |action: &FormDefinition| ActionForm {
        action: action.id.to_owned(),
        group: action.group.to_owned(),
        title: action.title.to_owned(),
        hint: action.hint.to_owned(),
        controls: action.fields.iter().filter_map(control).collect(),
        is_of_main: action.applies_to == AppliesTo::Table
            && [ROWS, OPTIMISE].contains(&action.group),
    };
    FORMS
        .iter()
        .filter(|form| form.applies_to != elsewhere)
        .map(form)
        .collect()
}
