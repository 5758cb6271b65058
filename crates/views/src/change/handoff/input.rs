//! Describes the rows that a form names, so that another engine can read them.

use icesonde_core::Result;
use icesonde_core::quoting::Engine;
use icesonde_dialect::translation::{
    NamedTables, TargetColumns, TranslatedQuery, Translation, Translator, Untranslatable,
    parse_query, untranslatable,
};
use icesonde_external::{FilesOutline, ListedSource};
use icesonde_protocol::diagnosis::Statements;
use icesonde_spec::schema::NestedField;
use icesonde_transaction::actions::input::{LOCAL_FILE_SCHEME, RowInput};
use sqlparser::ast::Query;

use super::context::HandoffContext;
use super::spark_view::{create_view, select_from_view};

/// What is known of the rows without reading them all.
pub(super) enum InputDescription {
    /// The rows are those of this query, unless it cannot be parsed.
    Query(Translation<Box<Query>>),
    /// The rows are those of a file or a folder.
    Files {
        location: String,
        /// Their format and columns, or why an engine would not read them as the page does.
        outline: Translation<FilesOutline>,
    },
}

impl InputDescription {
    /// Parses the query, or lists and outlines the files. `wanted` has the columns of known type.
    pub(super) async fn new(
        handoff: HandoffContext<'_>,
        input: &RowInput,
        wanted: &[NestedField],
    ) -> Result<Self> {
        match input {
            RowInput::Query(sql) => Ok(Self::Query(parse_query(sql))),
            RowInput::Files { location, csv } => {
                let storage = &handoff.action.env.storage;
                let source = ListedSource::list_with_options(&**storage, location, csv).await?;
                let outline = source.outline(storage.clone(), wanted).await?;
                Ok(Self::Files {
                    location: location.clone(),
                    outline: outline.map_err(Untranslatable),
                })
            }
        }
    }

    /// Tells whether the rows come from CSV files, whose columns have no types of their own.
    pub(super) fn is_csv(&self) -> bool {
        matches!(self, Self::Files { outline: Ok(outline), .. } if outline.delimiter.is_some())
    }

    /// Writes each engine's statements that use the rows. Only Spark reads files, through a view.
    ///
    /// `write` is given the table's name and the rows, whose columns are those that `wanted` chose.
    pub(super) async fn statements(
        &self,
        handoff: HandoffContext<'_>,
        wanted: TargetColumns<'_>,
        note: &str,
        write: impl Fn(&Translator, &str, TranslatedQuery) -> Translation<Vec<String>>,
    ) -> Statements {
        let tables = match self {
            Self::Query(query) => handoff.named_tables(query.iter()).await,
            Self::Files { .. } => NamedTables::default(),
        };
        let file_note = match self {
            Self::Files { location, .. } if location.starts_with(LOCAL_FILE_SCHEME) => {
                "Put the file where Spark can read it, and use that path in the statement."
            }
            _ => "",
        };
        let note = format!("{note} {file_note}");

        handoff.translated_statements(&tables, note.trim(), |translator, table| {
            if translator.dialect.engine == Engine::Athena {
                return untranslatable("Icesonde does not translate queries for it");
            }
            match self {
                Self::Query(query) => {
                    let rows = translator.translate_query(&*query.clone()?, wanted)?;
                    write(translator, table, rows)
                }
                Self::Files { .. } if !translator.is_spark() => {
                    untranslatable("it reads files only through a table")
                }
                Self::Files { location, outline } => {
                    let outline = outline.as_ref().map_err(Clone::clone)?;
                    let rows = select_from_view(translator, outline, wanted)?;
                    let mut statements = write(translator, table, rows)?;
                    statements.insert(0, create_view(translator, location, outline)?);
                    Ok(statements)
                }
            }
        })
    }
}
