//! Lays out the forms that apply to a table or a catalog, as the page draws them.

use icesonde_protocol::change::ActionForm;
use icesonde_protocol::diagnosis::{Control, ControlInput};
use icesonde_transaction::base::BaseVersion;

use super::definition::{AppliesTo, FieldInput, FormDefinition, FormField};
use super::list::{FORMS, OPTIMISE, ROWS};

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
