//! Names and literals, as each engine quotes them.

use chrono::NaiveDateTime;
use icesonde_core::catalog::TableIdentity;
use icesonde_core::quoting::{Engine, quoted};
use icesonde_spec::datum::Datum;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::{Term, Transform};
use icesonde_spec::schema::{NestedField, Type};
use icesonde_spec::value_kind::{TimeUnit, ValueKind};
use sqlparser::keywords::ALL_KEYWORDS;

#[derive(Clone, Copy, PartialEq)]
pub struct EngineDialect(pub Engine);

fn is_word(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name
            .chars()
            .all(|one| matches!(one, 'a'..='z' | '0'..='9' | '_'))
}

impl EngineDialect {
    pub fn name(self, name: &str) -> String {
        let is_keyword = ALL_KEYWORDS.binary_search(&&*name.to_uppercase()).is_ok()
            || name.starts_with("json_")
            || name.starts_with("current_");
        if is_word(name) && (!is_keyword || name == "iceberg") {
            name.to_owned()
        } else {
            self.quoted_name(name)
        }
    }

    pub fn quoted_name(self, name: &str) -> String {
        self.0.quoted_name(name)
    }

    /// Trino and Athena have one level of namespace, and Athena no catalog.
    fn levels(self, TableIdentity { catalog, name, .. }: &TableIdentity) -> Vec<String> {
        let (namespace, own) = name.split_at(name.len().saturating_sub(1));
        let schema = (!namespace.is_empty()).then(|| namespace.join("."));
        let catalog = (self.0 == Engine::Spark || (self.0 == Engine::Trino && schema.is_some()))
            .then(|| catalog.clone());
        let namespace = if self.0 == Engine::Spark {
            namespace.to_vec()
        } else {
            Vec::from_iter(schema)
        };
        catalog
            .into_iter()
            .chain(namespace)
            .chain(own.iter().cloned())
            .collect()
    }

    pub fn table_in_query(self, subject: &TableIdentity) -> String {
        Vec::from_iter(self.levels(subject).iter().map(|level| self.name(level))).join(".")
    }

    /// Athena's upkeep statements take no double quotes.
    pub fn table(self, subject: &TableIdentity) -> String {
        if self.0 != Engine::Athena {
            return self.table_in_query(subject);
        }
        let name = |level: String| {
            if is_word(&level) {
                level
            } else {
                quoted("`", &level)
            }
        };
        Vec::from_iter(self.levels(subject).into_iter().map(name)).join(".")
    }

    /// Of the current schema.
    pub fn column(self, metadata: &TableMetadata, id: i32) -> Option<String> {
        fn child(field: &NestedField) -> Option<&NestedField> {
            if let Type::Struct(children) = &field.field_type {
                children.first()
            } else {
                None
            }
        }
        let top = metadata.schema(metadata.current_schema_id)?.path_to(id)?;
        let path: Vec<_> = std::iter::successors(Some(&top), |field| child(field)).collect();
        (path.last()?.id == id)
            .then(|| Vec::from_iter(path.iter().map(|field| self.name(&field.name))).join("."))
    }

    /// A partition field, as the engine's DDL writes it.
    pub fn term(self, metadata: &TableMetadata, term: &Term) -> Option<String> {
        let column = self.column(metadata, *term.source_ids.first()?)?;
        (!matches!(term.transform, Transform::Unknown(_)))
            .then(|| self.expression(&term.transform, &column))
    }

    pub fn expression(self, transform: &Transform, column: &str) -> String {
        match (transform, self.0) {
            (Transform::Bucket(count), Engine::Trino) => format!("bucket({column}, {count})"),
            (Transform::Truncate(width), Engine::Trino) => format!("truncate({column}, {width})"),
            _ => transform.expression(column),
        }
    }

    pub fn string(self, text: &str) -> String {
        self.0.string(text)
    }

    /// `None` for a kind that a statement cannot safely name.
    pub fn literal(self, kind: ValueKind, value: &Datum) -> Option<String> {
        match (kind, value) {
            (ValueKind::Boolean | ValueKind::Integer | ValueKind::Decimal { .. }, _) => {
                Some(kind.text(value))
            }
            (ValueKind::String, Datum::Bytes(text)) => {
                Some(self.string(str::from_utf8(text).ok()?))
            }
            _ => None,
        }
    }

    /// A time in UTC, as a value of a column of this kind.
    pub fn time(self, kind: ValueKind, time: NaiveDateTime) -> Option<String> {
        (1..=9999)
            .contains(&chrono::Datelike::year(&time))
            .then_some(())?;
        Some(match (kind, self.0) {
            (ValueKind::String, _) => format!("'{}'", time.date()),
            (ValueKind::Date, _) => format!("DATE '{}'", time.date()),
            (ValueKind::Timestamp { utc: true, .. }, Engine::Spark) => {
                format!("TIMESTAMP '{time}+00:00'")
            }
            (ValueKind::Timestamp { utc: true, .. }, _) => format!("TIMESTAMP '{time} UTC'"),
            (ValueKind::Timestamp { .. }, Engine::Spark) => format!("TIMESTAMP_NTZ '{time}'"),
            (ValueKind::Timestamp { .. }, _) => format!("TIMESTAMP '{time}'"),
            _ => return None,
        })
    }

    pub fn instant(self, ms: i64) -> Option<String> {
        self.time(
            ValueKind::Timestamp {
                unit: TimeUnit::Millis,
                utc: true,
            },
            chrono::DateTime::from_timestamp_millis(ms)?.naive_utc(),
        )
    }
}
