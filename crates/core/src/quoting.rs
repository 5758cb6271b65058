//! Names and strings, as each engine's SQL quotes them.

pub fn quoted(quote: &str, text: &str) -> String {
    format!("{quote}{}{quote}", text.replace(quote, &quote.repeat(2)))
}

impl Engine {
    pub fn quoted_name(self, name: &str) -> String {
        quoted(if self == Self::Spark { "`" } else { "\"" }, name)
    }

    pub fn string(self, text: &str) -> String {
        if self != Self::Spark {
            return quoted("'", text);
        }
        // Spark puts a variable's value in place of ${name}, even inside a string.
        let escaped = text.chars().map(|one| match one {
            '\\' | '\'' => format!("\\{one}"),
            _ if one == '$' || one.is_control() => format!("\\u{:04x}", u32::from(one)),
            _ => one.to_string(),
        });
        format!("'{}'", String::from_iter(escaped))
    }
}

#[derive(Debug, Clone, PartialEq, Copy, Default, Eq, serde::Serialize, serde::Deserialize)]
pub enum Engine {
    #[default]
    Spark,
    Trino,
    Athena,
}

impl Engine {
    pub const ALL: [Self; 3] = [Self::Spark, Self::Trino, Self::Athena];

    pub fn name(self) -> &'static str {
        ["Spark", "Trino", "Athena"][self as usize]
    }
}
