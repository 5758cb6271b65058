//! Turns a filled-in form into the action that it stands for.

use icesonde_core::catalog::ChangeTarget;
use icesonde_core::{Problem, Result};
use icesonde_protocol::change::{Draft, SQL_ACTION};
use icesonde_transaction::action::Action;

use super::definition::{FormDefinition, FormField};
use super::list::FORMS;
use super::values::{FormValues, check_size};
use crate::options::Options;

/// Reads a filled-in form. It needs nothing of the table's state.
///
/// An unknown action or field is an error, whose remedy lists the known ones.
pub(crate) fn parse_form(draft: &Draft, target: &ChangeTarget) -> Result<Action> {
    let Some(form) = FORMS.iter().find(|form| form.id == draft.action) else {
        let known = Vec::from_iter(FORMS.iter().map(|form| form.id).chain([SQL_ACTION])).join(", ");
        let problem = Problem::bad_input("there is no such action");
        return Err(problem.with_remedy(format!("The actions are {known}.")));
    };
    for (name, value) in &draft.values {
        if !form.fields.iter().any(|field| field.name == name) {
            let known = Vec::from_iter(form.fields.iter().map(|field| field.name)).join(", ");
            let problem = Problem::bad_input(format!("{} has no field \"{name}\"", form.id));
            return Err(problem.with_remedy(format!("The action's fields are {known}.")));
        }
        check_size(name, value)?;
    }

    let values = FormValues {
        options: Options(&draft.values),
        target,
    };
    (form.parse)(values).map_err(|problem| with_label(form, problem))
}

/// Puts a field's label, which the user knows, in place of the name that [`Options`] reports.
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
