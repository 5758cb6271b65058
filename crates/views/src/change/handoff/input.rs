//! The rows that a form names, as another engine reads them.

use icesonde_core::Result;
use icesonde_core::quoting::Engine;
use icesonde_dialect::translation::{
    NamedTables, TargetColumns, TranslatedQuery, Translation, Translator, Untranslatable, because,
    parse_query,
};
use icesonde_external::{FilesOutline, ListedSource};
use icesonde_protocol::diagnosis::Statements;
use icesonde_spec::schema::NestedField;
use icesonde_transaction::actions::input::{DROPPED, RowInput};
use sqlparser::ast::Query;

use super::context::HandoffContext;
use super::spark_view::{of_view, view};

/// What is known of the rows without reading them all.
pub enum InputDescription {
    Query(Translation<Box<Query>>),
    /// Or why an engine would not read the files as the page does.
    Files(String, Translation<FilesOutline>),
}

impl InputDescription {
    pub(super) async fn new(
        handoff: HandoffContext<'_>,
        input: &RowInput,
        wanted: &[NestedField],
    ) -> Result<Self> {
        let storage = &handoff.action.lake.storage;
        Ok(match input {
            RowInput::Query(sql) => Self::Query(parse_query(sql)),
            RowInput::Files(location, csv) => {
                let outline = ListedSource::with_options(&**storage, location, csv)
                    .await?
                    .outline(storage.clone(), wanted)
                    .await?;
                Self::Files(location.clone(), outline.map_err(Untranslatable))
            }
        })
    }

    /// `write` is given the table's name and the rows, whose columns are those that `wanted` chose.
    pub(super) async fn statements(
        &self,
        handoff: HandoffContext<'_>,
        wanted: TargetColumns<'_>,
        note: &str,
        write: impl Fn(&Translator, &str, TranslatedQuery) -> Translation<Vec<String>>,
    ) -> Statements {
        let (tables, own_note) = match self {
            Self::Query(query) => (handoff.named_tables(query.iter()).await, ""),
            Self::Files(location, _) if location.starts_with(DROPPED) => (
                NamedTables::default(),
                "Put the file where Spark can read it, and give that path.",
            ),
            Self::Files(..) => (NamedTables::default(), ""),
        };
        handoff.translated(
            &tables,
            format!("{note} {own_note}").trim(),
            |translator, table| match self {
                _ if translator.dialect.0 == Engine::Athena => {
                    because("the page writes no query for it")
                }
                Self::Query(query) => write(
                    translator,
                    table,
                    translator.rows(&*query.clone()?, wanted)?,
                ),
                Self::Files(..) if !translator.is_spark() => {
                    because("it reads files only through a table")
                }
                Self::Files(location, outline) => {
                    let outline = outline.as_ref().map_err(Clone::clone)?;
                    let statements =
                        write(translator, table, of_view(translator, outline, wanted)?)?;
                    Ok([view(translator, location, outline)?]
                        .into_iter()
                        .chain(statements)
                        .collect())
                }
            },
        )
    }
}
