//! Names and strings, as each engine's SQL quotes them.

/// A query engine for which Icesonde writes statements.
#[derive(
    Debug, Clone, PartialEq, Copy, Default, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
pub enum Engine {
    /// Apache Spark.
    #[default]
    Spark,
    /// Trino.
    Trino,
    /// Amazon Athena.
    Athena,
}

impl Engine {
    /// Every engine, in the order of the variants.
    pub const ALL: [Self; 3] = [Self::Spark, Self::Trino, Self::Athena];

    /// Returns the engine that comes most often, and of equals the one that comes first.
    pub fn most_frequent(engines: impl Iterator<Item = Self>) -> Option<Self> {
        let engines = Vec::from_iter(engines);
        let counts = Self::ALL.map(|engine| engines.iter().filter(|each| **each == engine).count());
        let last_first = engines.into_iter().rev();
        last_first.max_by_key(|engine| counts[*engine as usize])
    }

    /// Gives the engine's name as the page shows it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Spark => "Spark",
            Self::Trino => "Trino",
            Self::Athena => "Athena",
        }
    }

    /// Quotes an identifier, in backticks for Spark and in double quotes for the others.
    pub fn quoted_name(self, name: &str) -> String {
        let quote = if self == Self::Spark { "`" } else { "\"" };
        quoted(quote, name)
    }

    /// Writes a string literal that this engine reads back as exactly `text`.
    pub fn string_literal(self, text: &str) -> String {
        if self != Self::Spark {
            return quoted("'", text);
        }
        // Spark puts a variable's value in place of ${name}, even inside a string.
        let escaped = text.chars().map(|character| match character {
            '\\' | '\'' => format!("\\{character}"),
            _ if character == '$' || character.is_control() => {
                format!("\\u{:04x}", u32::from(character))
            }
            _ => character.to_string(),
        });
        format!("'{}'", String::from_iter(escaped))
    }
}

/// Puts `quote` around `text`, and doubles each `quote` inside it.
pub fn quoted(quote: &str, text: &str) -> String {
    format!("{quote}{}{quote}", text.replace(quote, &quote.repeat(2)))
}
