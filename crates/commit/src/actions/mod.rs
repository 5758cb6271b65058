//! Each action's form, and the plan that it makes of the form's values.

mod adopt;
mod columns;
mod condition;
mod import;
mod input;
mod input_statements;
mod lifecycle;
mod limit;
mod list;
mod names;
mod namespaces;
mod new_table;
mod optimize;
mod partitioning;
mod properties;
mod refs;
mod rows;
mod schema_edit;
mod statements;
mod table_statement;
mod tables;
mod upsert;

use futures::future::LocalBoxFuture;
use icesonde_core::name::{levels, path, tidy};
use icesonde_core::{Cause, Problem, Result};
use icesonde_insight::maintenance::Options;
use icesonde_protocol::change::{Form, SQL, Target};
use icesonde_protocol::diagnosis::{Control, Input};
use uuid::Uuid;

use self::list::{ACTIONS, OPTIMISE, ROWS};
pub(crate) use self::refs::moved_branch;
use crate::base::Base;
use crate::catalog::Catalog;
use crate::plan::Plan;
use crate::{Lake, Progress, bad_input};

const MAX_VALUE_BYTES: usize = 256 << 10;

/// What an action has to go by.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub lake: &'a Lake,
    pub target: &'a Target,
    /// What a query calls `t`. It is the target, unless a statement has named another table.
    pub open: &'a Target,
    pub catalog: Option<&'a dyn Catalog>,
    pub values: &'a [(String, String)],
    /// The same at each attempt, for whatever must be random and is shown.
    pub seed: Uuid,
    pub progress: Progress<'a>,
}

type Planning<'a> = LocalBoxFuture<'a, Result<Plan>>;

enum Planner {
    /// From a table's metadata alone.
    Metadata(fn(Setting, &Base) -> Result<Plan>),
    Files(for<'a> fn(Setting<'a>, &'a Base) -> Planning<'a>),
    Catalog(for<'a> fn(Setting<'a>) -> Planning<'a>),
    /// Of the open table's name or, in a catalog, of one that is typed.
    Name(for<'a> fn(Setting<'a>) -> Planning<'a>),
}

pub(crate) struct Action {
    /// Public, in URLs and scripts, as are the names of its fields.
    id: &'static str,
    group: &'static str,
    title: &'static str,
    hint: &'static str,
    fields: &'static [Field],
    planner: Planner,
}

/// A name, a label, and how it is filled in.
struct Field(&'static str, &'static str, Entry);

enum Entry {
    /// With an example, or the default.
    Text(&'static str),
    Lines(&'static str),
    File,
    Date,
    /// The first is the default.
    Fixed(&'static [(&'static str, &'static str)]),
    Choice(fn(&Base) -> Vec<(String, String)>),
    /// Text, with the table's own value as the example.
    Own(fn(&Base) -> String),
    /// Asked for only where no table is open.
    Table,
    /// Only a statement fills it in.
    Unasked,
}

pub(crate) fn find(id: &str) -> Result<&'static Action> {
    ACTIONS.iter().find(|action| action.id == id).ok_or_else(|| {
        let known = Vec::from_iter(ACTIONS.iter().map(|action| action.id).chain([SQL])).join(", ");
        bad_input("there is no such action").remedy(format!("The actions are {known}."))
    })
}

/// For a table, or with none for its catalog.
pub(crate) fn forms(base: Option<Base>) -> Vec<Form> {
    let fits =
        |action: &&Action| matches!(action.planner, Planner::Name(_)) || action.needs_metadata() == base.is_some();
    let control = |Field(name, label, entry): &Field| {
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
    let form = |action: &Action| Form {
        action: action.id.to_owned(),
        group: action.group.to_owned(),
        title: action.title.to_owned(),
        hint: action.hint.to_owned(),
        controls: action.fields.iter().filter_map(control).collect(),
        is_of_main: action.needs_metadata() && [ROWS, OPTIMISE].contains(&action.group),
    };
    ACTIONS.iter().filter(fits).map(form).collect()
}

impl Action {
    pub fn needs_metadata(&self) -> bool {
        matches!(self.planner, Planner::Metadata(_) | Planner::Files(_))
    }

    pub async fn plan(&self, setting: Setting<'_>, base: Option<&Base>) -> Result<Plan> {
        for (name, value) in setting.values {
            if !self.fields.iter().any(|field| field.0 == name) {
                let known = Vec::from_iter(self.fields.iter().map(|field| field.0)).join(", ");
                return Err(bad_input(format!("{} has no field \"{name}\"", self.id))
                    .remedy(format!("Its fields are {known}.")));
            }
            check_size(name, value)?;
        }
        let plan = match (&self.planner, base) {
            (Planner::Metadata(plan), Some(base)) => plan(setting, base),
            (Planner::Files(plan), Some(base)) => plan(setting, base).await,
            (Planner::Catalog(plan) | Planner::Name(plan), _) => plan(setting).await,
            (_, None) => Err(bad_input("this action needs a table")),
        };
        plan.map_err(|problem| self.with_label(problem))
    }

    /// [`Options`] knows a field by its name, and the user by its label.
    fn with_label(&self, problem: Problem) -> Problem {
        let relabel = |Field(name, label, _): &Field| {
            Some(format!("\"{label}\" cannot be {}", problem.detail.strip_prefix(name)?.strip_prefix(" cannot be ")?))
        };
        match self.fields.iter().find_map(relabel) {
            Some(detail) => Problem { detail, ..problem },
            None => problem,
        }
    }
}

impl<'a> Setting<'a> {
    fn options(self) -> Options<'a> {
        Options(self.values)
    }

    /// Without the quotes that it may have been pasted with.
    fn text(self, name: &str) -> Option<&'a str> {
        self.options().text(name).map(tidy).filter(|text| !text.is_empty())
    }

    fn needed(self, name: &str, what: &str) -> Result<&'a str> {
        self.text(name).ok_or_else(|| missing(what))
    }

    /// A name with dots between its levels.
    fn levels(self, name: &str, what: &str) -> Result<Vec<String>> {
        Some(levels(self.options().text(name).unwrap_or_default())?)
            .filter(|all| !all.is_empty())
            .ok_or_else(|| missing(what))
    }

    /// As `levels`, but backticks and double quotes always mark one level, as a column's name may well hold a dot.
    fn column_path(self, name: &str, what: &str) -> Result<Vec<String>> {
        match self.options().text(name).filter(|text| text.contains(['`', '"'])) {
            Some(quoted) => path(quoted),
            None => path(self.needed(name, what)?),
        }
    }

    fn catalog(self) -> Result<&'a dyn Catalog> {
        self.catalog.ok_or_else(|| bad_input("this action needs a catalog").remedy("Open an ECS or REST catalog."))
    }
}

pub(crate) fn check_size(name: &str, value: &str) -> Result<()> {
    match value.len() > MAX_VALUE_BYTES {
        true => {
            Err(Problem::new(Cause::TooLarge, format!("{name} is past the limit of 256 KiB")).remedy("Shorten it."))
        }
        false => Ok(()),
    }
}

fn missing(what: &str) -> Problem {
    bad_input(format!("{what} is missing")).remedy("Fill it in.")
}

/// A list from which something must be chosen.
fn choices(all: impl IntoIterator<Item = (String, String)>) -> Vec<(String, String)> {
    let all = Vec::from_iter(all);
    [(String::new(), if all.is_empty() { "There is none" } else { "Choose…" }.to_owned())]
        .into_iter()
        .chain(all)
        .collect()
}
