//! Each action's form, and the typed action that its values stand for.

use icesonde_core::catalog::Target;
use icesonde_core::{Problem, Result};
use icesonde_protocol::change::{Draft, Form, SQL};
use icesonde_protocol::diagnosis::{Control, Input};
use icesonde_transaction::action::Action;
use icesonde_transaction::base::Base;

use self::definition::{AppliesTo, Entry, Field, FormDefinition};
use self::list::{FORMS, OPTIMISE, ROWS};
use self::values::{Values, check_size};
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
pub(crate) fn parse_form(draft: &Draft, target: &Target) -> Result<Action> {
    let form = FORMS.iter().find(|form| form.id == draft.action).ok_or_else(|| {
        let known = Vec::from_iter(FORMS.iter().map(|form| form.id).chain([SQL])).join(", ");
        Problem::bad_input("there is no such action").remedy(format!("The actions are {known}."))
    })?;
    for (name, value) in &draft.values {
        if !form.fields.iter().any(|field| field.name == name) {
            let known = Vec::from_iter(form.fields.iter().map(|field| field.name)).join(", ");
            return Err(Problem::bad_input(format!("{} has no field \"{name}\"", form.id))
                .remedy(format!("Its fields are {known}.")));
        }
        check_size(name, value)?;
    }
    (form.parse)(Values { options: Options(&draft.values), target }).map_err(|problem| with_label(form, problem))
}

/// [`Options`] knows a field by its name, and the user by its label.
fn with_label(form: &FormDefinition, problem: Problem) -> Problem {
    let relabel = |field: &Field| {
        let value = problem.detail.strip_prefix(field.name)?.strip_prefix(" cannot be ")?;
        Some(format!("\"{}\" cannot be {value}", field.label))
    };
    match form.fields.iter().find_map(relabel) {
        Some(detail) => Problem { detail, ..problem },
        None => problem,
    }
}

/// For a table, or with none for its catalog.
pub(crate) fn forms(base: Option<Base>) -> Vec<Form> {
    let elsewhere = if base.is_some() { AppliesTo::Catalog } else { AppliesTo::Table };
    let control = |Field { name, label, entry }: &Field| {
        let (default, input) = match (entry, &base) {
            (Entry::Text(example), _) => ((*example).to_owned(), Input::Text),
            (Entry::Lines(example), _) => ((*example).to_owned(), Input::Lines),
            (Entry::File, _) => ("e.g. s3://lake/in/orders.csv".to_owned(), Input::File),
            (Entry::Date, _) => (String::new(), Input::Date),
            (Entry::Fixed(all), _) => {
                let all = Vec::from_iter(all.iter().map(|(value, text)| ((*value).to_owned(), (*text).to_owned())));
                (all.first()?.0.clone(), Input::Choice(all))
            }
            (Entry::Choice(all), Some(base)) => (String::new(), Input::Choice(all(base))),
            (Entry::Own(own), Some(base)) => (own(base), Input::Text),
            (Entry::Table, None) => ("e.g. sales.orders".to_owned(), Input::Text),
            _ => return None,
        };
        Some(Control { name: (*name).to_owned(), label: (*label).to_owned(), default, input })
    };
    let form = |action: &FormDefinition| Form {
        action: action.id.to_owned(),
        group: action.group.to_owned(),
        title: action.title.to_owned(),
        hint: action.hint.to_owned(),
        controls: action.fields.iter().filter_map(control).collect(),
        is_of_main: action.applies_to == AppliesTo::Table && [ROWS, OPTIMISE].contains(&action.group),
    };
    FORMS.iter().filter(|form| form.applies_to != elsewhere).map(form).collect()
}
