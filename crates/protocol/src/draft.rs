//! A change as the user has typed it, which a form or a finding can supply.

crate::wire! {
    /// An action, and its form's values as they were typed.
    #[derive(Default)]
    pub struct Draft {
        pub action: String,
        pub values: Vec<(String, String)>,
    }
}

impl Draft {
    pub fn new<const N: usize>(action: &str, values: [(&str, String); N]) -> Self {
        Self {
            action: action.to_owned(),
            values: values.map(|(name, value)| (name.to_owned(), value)).into(),
        }
    }
}
