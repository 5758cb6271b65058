//! Resolves the names that an expression can see. A name matches in any letter case, and an exact
//! match is preferred.

use std::cell::Cell;
use std::rc::Rc;

use datafusion::logical_expr::LogicalPlan;
use sqlparser::ast;
use sqlparser::ast::Ident;

use super::error::{PlanError, Result};
use super::symbol::Symbol;

/// The most columns that the error for an unknown one lists.
const MAX_LISTED_COLUMNS: usize = 12;

/// How a field can be named.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Visibility {
    /// It can be named, and `*` gives it.
    Shown,
    /// It can be named, but `*` leaves it out.
    Hidden,
    /// `USING` names it, so without its table's name it means the joined column.
    QualifiedOnly,
    /// The rows are grouped, and not by it, so to name it outside an aggregate is an error.
    Ungrouped,
}

/// A name that the query has for a column.
#[derive(Debug, Clone)]
pub(super) struct ScopeField {
    /// Its table's alias, or that table's name in parts. It is empty for a computed column.
    pub qualifier: Vec<String>,
    /// The name without the qualifier, in the letter case in which it was defined.
    pub name: String,
    /// The column that the name means.
    pub symbol: Symbol,
    /// Where the name can be used.
    pub visibility: Visibility,
}

impl ScopeField {
    /// Makes a field that belongs to no table, and that `*` gives.
    pub(super) fn new(name: impl Into<String>, symbol: Symbol) -> Self {
        Self {
            qualifier: Vec::new(),
            name: name.into(),
            symbol,
            visibility: Visibility::Shown,
        }
    }

    /// Returns whether `parts` are the last parts of its table's name.
    pub(super) fn is_qualified_by(&self, parts: &[Ident]) -> bool {
        (1..=self.qualifier.len()).contains(&parts.len())
            && parts
                .iter()
                .rev()
                .zip(self.qualifier.iter().rev())
                .all(|(written, actual)| is_same_name(&written.value, actual))
    }
}

/// A plan, with the names that the query has for its columns.
pub(super) struct RelationPlan {
    /// The plan that gives the rows.
    pub plan: LogicalPlan,
    /// The names, in the order of `*`. Several may mean one column.
    pub fields: Vec<ScopeField>,
}

/// Returns whether two names are the same but for letter case.
pub(super) fn is_same_name(left: &str, right: &str) -> bool {
    left.chars()
        .flat_map(char::to_lowercase)
        .eq(right.chars().flat_map(char::to_lowercase))
}

/// Returns the one of `candidates` that a name means, or `None` if none has that name. It fails if
/// the name fits several equally well.
pub(super) fn choose_by_name<T>(
    name: &Ident,
    candidates: impl Iterator<Item = T>,
    name_of: impl Fn(&T) -> &str,
) -> Result<Option<T>> {
    let mut matches: Vec<_> = candidates
        .filter(|candidate| is_same_name(name_of(candidate), &name.value))
        .collect();
    let is_exact = |candidate: &T| name_of(candidate) == name.value;
    if matches.iter().any(is_exact) {
        matches.retain(is_exact);
    }

    let [first, second, ..] = &matches[..] else {
        return Ok(matches.pop());
    };
    let error = if name_of(first) == name_of(second) {
        PlanError::mistake(
            format!(
                "{} is ambiguous, as several columns have that name",
                name.value
            ),
            "Put its table's name or alias before it, with a dot.",
        )
    } else {
        PlanError::mistake(
            format!(
                "{} matches several columns that differ only in letter case",
                name.value
            ),
            format!("Write \"{}\" or \"{}\".", name_of(first), name_of(second)),
        )
    };
    Err(error.at(name.span))
}

/// What `WITH` gives a name to.
pub(super) enum Cte {
    /// A query, which is planned in `scope` for each use.
    Query {
        definition: Box<ast::Cte>,
        is_recursive: bool,
        scope: Scope,
    },
    /// The rows of the step before, which is what a recursive CTE's name means inside it.
    LastStep {
        rows: RelationPlan,
        is_used: Cell<bool>,
    },
}

/// What one level of a scope adds to those around it.
enum ScopeLevel {
    Fields(Vec<ScopeField>),
    Cte {
        name: String,
        cte: Rc<Cte>,
    },
    /// What lies beyond belongs to a query around this one.
    Boundary,
}

struct ScopeLink {
    level: ScopeLevel,
    outer: Scope,
}

/// The columns and CTEs that can be named, as a list of levels from the innermost. A clone shares
/// the levels.
#[derive(Clone, Default)]
pub(super) struct Scope(Option<Rc<ScopeLink>>);

/// The field that a name with dots starts with.
pub(super) struct ResolvedField<'a> {
    /// The field, in the innermost level that has it.
    pub field: &'a ScopeField,
    /// Whether it belongs to a query around this one.
    pub is_outer: bool,
    /// How many of the name's parts name it. The others name fields of its rows.
    pub part_count: usize,
}

impl Scope {
    fn with(&self, level: ScopeLevel) -> Self {
        let outer = self.clone();
        Self(Some(Rc::new(ScopeLink { level, outer })))
    }

    /// Returns the scope in which these fields come before all that this one has.
    pub(super) fn with_fields(&self, fields: Vec<ScopeField>) -> Self {
        self.with(ScopeLevel::Fields(fields))
    }

    /// Returns the scope in which `name` means this CTE.
    pub(super) fn with_cte(&self, name: &str, cte: Rc<Cte>) -> Self {
        let name = name.to_owned();
        self.with(ScopeLevel::Cte { name, cte })
    }

    /// Returns the scope of a subquery, in which this one's fields are outer references.
    pub(super) fn around_subquery(&self) -> Self {
        self.with(ScopeLevel::Boundary)
    }

    fn levels(&self) -> impl Iterator<Item = &ScopeLevel> {
        std::iter::successors(self.0.as_deref(), |link| link.outer.0.as_deref())
            .map(|link| &link.level)
    }

    /// Returns the innermost CTE of this name, if there is one.
    pub(super) fn cte(&self, wanted: &str) -> Option<&Cte> {
        self.levels().find_map(|level| match level {
            ScopeLevel::Cte { name, cte } if is_same_name(name, wanted) => Some(&**cte),
            _ => None,
        })
    }

    /// Finds the field that a name starts with, and fails if it is ambiguous. For the first parts,
    /// a table's name is preferred to a column's.
    pub(super) fn find(&self, parts: &[Ident]) -> Result<Option<ResolvedField<'_>>> {
        let mut is_outer = false;
        for level in self.levels() {
            is_outer |= matches!(level, ScopeLevel::Boundary);
            let ScopeLevel::Fields(fields) = level else {
                continue;
            };
            for (index, name) in parts.iter().enumerate().rev() {
                if let Some(field) = find_field(fields, &parts[..index], name)? {
                    return Ok(Some(ResolvedField {
                        field,
                        is_outer,
                        part_count: index + 1,
                    }));
                }
            }
        }
        Ok(None)
    }

    /// Makes the error for a name that [`Self::find`] does not find.
    pub(super) fn unknown_name_error(&self, parts: &[Ident]) -> PlanError {
        let Some((name, qualifier)) = parts.split_last() else {
            return PlanError::mistake("a name is empty", "Correct it.");
        };
        let column_names = self.column_names(qualifier);
        if let Some(table) = qualifier.last()
            && column_names.is_empty()
        {
            let detail = format!("there is no table or struct {} here", table.value);
            return PlanError::mistake(detail, "Use a name or an alias from FROM.").at(table.span);
        }
        if ["$file_modified_time", "$file_size", "$partition"].contains(&&*name.value) {
            let detail = format!("there is no hidden column {} here", name.value);
            let remedy = "Select \"$path\", and join it to the file_path of \"t$files\" for what \
                          is recorded of a file.";
            return PlanError::mistake(detail, remedy).at(name.span);
        }

        let listed = column_names[..column_names.len().min(MAX_LISTED_COLUMNS)].join(", ");
        let columns_sentence = match column_names.len() {
            0 => String::new(),
            1..=MAX_LISTED_COLUMNS => format!(" The columns here are {listed}."),
            count => {
                let unlisted_count = count - MAX_LISTED_COLUMNS;
                format!(" The columns here are {listed} and {unlisted_count} more.")
            }
        };
        let detail = format!("there is no column {}", name.value);
        let remedy = format!("Text goes in single quotes.{columns_sentence}");
        PlanError::mistake(detail, remedy).at(name.span)
    }

    /// Lists once each name that is not hidden. With a qualifier, it lists only that table's.
    fn column_names(&self, qualifier: &[Ident]) -> Vec<&str> {
        let mut names = Vec::new();
        for level in self.levels() {
            let ScopeLevel::Fields(fields) = level else {
                continue;
            };
            for field in fields {
                if field.visibility != Visibility::Hidden
                    && (qualifier.is_empty() || field.is_qualified_by(qualifier))
                    && !names.contains(&&*field.name)
                {
                    names.push(&*field.name);
                }
            }
        }
        names
    }
}

/// Finds the field that `qualifier.name` means. Two fields for one column are not ambiguous.
fn find_field<'a>(
    fields: &'a [ScopeField],
    qualifier: &[Ident],
    name: &Ident,
) -> Result<Option<&'a ScopeField>> {
    let mut candidates = Vec::<&ScopeField>::new();
    for field in fields {
        if !is_same_name(&field.name, &name.value) {
            continue;
        }
        let fits_qualifier = if qualifier.is_empty() {
            field.visibility != Visibility::QualifiedOnly
        } else {
            field.is_qualified_by(qualifier)
        };
        if fits_qualifier && candidates.iter().all(|other| other.symbol != field.symbol) {
            candidates.push(field);
        }
    }
    choose_by_name(name, candidates.into_iter(), |field| &field.name)
}
