//! A change as the user has typed it, which a form or a finding can supply.

crate::wire! {
    /// An action, and its form's values as they were typed.
    #[derive(Default)]
    pub struct Draft {
        /// The action's name, such as `create-tag`.
        pub action: String,
        /// The form's values, each after the name of its control.
        pub values: Vec<(String, String)>,
    }
}

impl Draft {
    /// Makes a draft from an action's name and its values by name.
    pub fn new<const N: usize>(action: &str, values: [(&str, String); N]) -> Self {
        Self {
            action: action.to_owned(),
            values: values.map(|(name, value)| (name.to_owned(), value)).into(),
        }
    }
}
