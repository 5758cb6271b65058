//! The names that an expression can see. A name matches in any letter case, and an exact match is preferred.

use std::cell::Cell;
use std::rc::Rc;

use datafusion::logical_expr::LogicalPlan;
use sqlparser::ast;
use sqlparser::ast::Ident;

use super::error::{PlanError, Result};
use super::symbol::Symbol;

/// How a field can be named.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    Shown,
    /// `*` leaves it out.
    Hidden,
    /// A column that `USING` names, which without its table's name means the joined column.
    QualifiedOnly,
    /// The rows are grouped, and not by it.
    Ungrouped,
}

/// A name that the query has for a column.
#[derive(Debug, Clone)]
pub struct ScopeField {
    /// Its table's alias, or that table's name in parts.
    pub qualifier: Vec<String>,
    pub name: String,
    pub symbol: Symbol,
    pub visibility: Visibility,
}

impl ScopeField {
    pub(crate) fn new(name: impl Into<String>, symbol: Symbol) -> Self {
        Self {
            qualifier: Vec::new(),
            name: name.into(),
            symbol,
            visibility: Visibility::Shown,
        }
    }

    /// Whether `parts` are the last parts of its table's name.
    pub(crate) fn is_qualified_by(&self, parts: &[Ident]) -> bool {
        (1..=self.qualifier.len()).contains(&parts.len())
            && parts
                .iter()
                .rev()
                .zip(self.qualifier.iter().rev())
                .all(|(part, own)| is_same_name(&part.value, own))
    }
}

/// Rows, with the names of their columns.
pub struct RelationPlan {
    pub plan: LogicalPlan,
    pub fields: Vec<ScopeField>,
}

pub(crate) fn is_same_name(one: &str, other: &str) -> bool {
    one.chars()
        .flat_map(char::to_lowercase)
        .eq(other.chars().flat_map(char::to_lowercase))
}

/// The one of `candidates` that a name means.
pub(crate) fn choose_by_name<T>(
    name: &Ident,
    candidates: impl Iterator<Item = T>,
    name_of: impl Fn(&T) -> &str,
) -> Result<Option<T>> {
    let mut fitting: Vec<_> = candidates
        .filter(|candidate| is_same_name(name_of(candidate), &name.value))
        .collect();
    if fitting
        .iter()
        .any(|candidate| name_of(candidate) == name.value)
    {
        fitting.retain(|candidate| name_of(candidate) == name.value);
    }
    let failure = match &fitting[..] {
        [] | [_] => return Ok(fitting.pop()),
        [first, second, ..] if name_of(first) == name_of(second) => PlanError::mistake(
            format!(
                "{} is ambiguous, as several columns have that name",
                name.value
            ),
            "Put its table's name or alias before it, with a dot.",
        ),
        [first, second, ..] => PlanError::mistake(
            format!(
                "{} fits several columns that differ only in letter case",
                name.value
            ),
            format!("Write \"{}\" or \"{}\".", name_of(first), name_of(second)),
        ),
    };
    Err(failure.at(name.span))
}

/// What `WITH` gives a name to.
pub enum Cte {
    /// It is planned in `scope` for each use.
    Query {
        definition: Box<ast::Cte>,
        is_recursive: bool,
        scope: Scope,
    },
    /// Inside a recursive CTE, its name means the rows of the step before.
    LastStep {
        rows: RelationPlan,
        is_used: Cell<bool>,
    },
}

enum ScopeLevel {
    Fields(Vec<ScopeField>),
    Cte(String, Rc<Cte>),
    /// What lies beyond belongs to a query around this one.
    Boundary,
}

/// Levels of names, from the innermost.
#[derive(Clone, Default)]
pub struct Scope(Option<Rc<(ScopeLevel, Scope)>>);

/// A field that a name with dots starts with.
pub struct ResolvedField<'a> {
    pub field: &'a ScopeField,
    pub is_outer: bool,
    /// How many parts name it. The others name fields of its rows.
    pub parts: usize,
}

impl Scope {
    fn with(&self, level: ScopeLevel) -> Self {
        Self(Some(Rc::new((level, self.clone()))))
    }

    pub(crate) fn with_fields(&self, fields: Vec<ScopeField>) -> Self {
        self.with(ScopeLevel::Fields(fields))
    }

    pub(crate) fn with_cte(&self, name: &str, cte: Rc<Cte>) -> Self {
        self.with(ScopeLevel::Cte(name.to_owned(), cte))
    }

    /// The scope of a subquery, in which these fields are outer references.
    pub(crate) fn around_subquery(&self) -> Self {
        self.with(ScopeLevel::Boundary)
    }

    fn levels(&self) -> impl Iterator<Item = &ScopeLevel> {
        std::iter::successors(self.0.as_deref(), |(_, outer)| outer.0.as_deref())
            .map(|(level, _)| level)
    }

    pub(crate) fn cte(&self, wanted: &str) -> Option<&Cte> {
        self.levels().find_map(|level| match level {
            ScopeLevel::Cte(name, cte) if is_same_name(name, wanted) => Some(&**cte),
            _ => None,
        })
    }

    /// A table's name is preferred to a column's for the first parts.
    pub(crate) fn find(&self, parts: &[Ident]) -> Result<Option<ResolvedField<'_>>> {
        let mut is_outer = false;
        for level in self.levels() {
            is_outer |= matches!(level, ScopeLevel::Boundary);
            let ScopeLevel::Fields(fields) = level else {
                continue;
            };
            for (count, name) in parts.iter().enumerate().rev() {
                let mut named = Vec::<&ScopeField>::new();
                for field in fields
                    .iter()
                    .filter(|field| is_same_name(&field.name, &name.value))
                {
                    let is_in_reach = if count == 0 {
                        field.visibility != Visibility::QualifiedOnly
                    } else {
                        field.is_qualified_by(&parts[..count])
                    };
                    if is_in_reach && named.iter().all(|other| other.symbol != field.symbol) {
                        named.push(field);
                    }
                }
                if let Some(field) = choose_by_name(name, named.into_iter(), |field| &field.name)? {
                    return Ok(Some(ResolvedField {
                        field,
                        is_outer,
                        parts: count + 1,
                    }));
                }
            }
        }
        Ok(None)
    }

    /// The failure for a name that [`Self::find`] does not find.
    pub(crate) fn unknown_name_error(&self, parts: &[Ident]) -> PlanError {
        const LISTED: usize = 12;
        let Some((name, qualifier)) = parts.split_last() else {
            return PlanError::mistake("a name is empty", "Correct it.");
        };
        let all = self.levels().flat_map(|level| {
            if let ScopeLevel::Fields(fields) = level {
                &fields[..]
            } else {
                &[]
            }
        });
        let mut names = Vec::new();
        for field in all.filter(|field| {
            field.visibility != Visibility::Hidden
                && (qualifier.is_empty() || field.is_qualified_by(qualifier))
        }) {
            if !names.contains(&&*field.name) {
                names.push(&*field.name);
            }
        }
        if let (Some(table), []) = (qualifier.last(), &names[..]) {
            let detail = format!("there is no table or struct {} here", table.value);
            return PlanError::mistake(detail, "Use a name or an alias from FROM.").at(table.span);
        }
        if ["$file_modified_time", "$file_size", "$partition"].contains(&&*name.value) {
            let remedy = r#"Select "$path", and join it to the file_path of "t$files" for what is recorded of a file."#;
            return PlanError::mistake(
                format!("there is no hidden column {} here", name.value),
                remedy,
            )
            .at(name.span);
        }
        let listed = names[..names.len().min(LISTED)].join(", ");
        let known = match names.len() {
            0 => String::new(),
            count if count > LISTED => format!(
                " The columns here are {listed} and {} more.",
                count - LISTED
            ),
            _ => format!(" The columns here are {listed}."),
        };
        PlanError::mistake(
            format!("there is no column {}", name.value),
            format!("Text goes in single quotes.{known}"),
        )
        .at(name.span)
    }
}
