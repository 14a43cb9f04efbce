//! Gathers the mistakes in the configuration that do not stop it from loading.

use std::fmt::Display;

use trimtab_sdk::{ConfigWarning, Object, did_you_mean};

#[derive(Default)]
pub struct Warnings(pub Vec<ConfigWarning>);

/// Takes the warnings about one object.
pub struct Report<'a> {
    object: &'a Object,
    warnings: &'a mut Vec<ConfigWarning>,
    first_refusal: Option<String>,
}

impl Warnings {
    pub fn about<'a>(&'a mut self, object: &'a Object) -> Report<'a> {
        Report { object, warnings: &mut self.0, first_refusal: None }
    }
}

impl Report<'_> {
    /// Notes something for which the API server would refuse the object.
    pub fn refused(&mut self, field: impl Display, why: impl Display) {
        self.first_refusal.get_or_insert_with(|| format!("{field}: {why}"));
        self.warnings.push(ConfigWarning::refused(format!("{}: {field}: {why}", self.subject())));
    }

    pub fn first_refusal(&self) -> Option<String> {
        self.first_refusal.clone()
    }

    /// Notes something that the API server would accept, but that cannot do what was meant.
    pub fn mistaken(&mut self, field: impl Display, why: impl Display) {
        self.warnings.push(ConfigWarning::new(format!("{}: {field}: {why}", self.subject())));
    }

    pub fn has_no_effect(&mut self, why: impl Display) {
        self.warnings.push(ConfigWarning::new(format!("{} has no effect: {why}", self.subject())));
    }

    fn subject(&self) -> String {
        format!("{} `{}`", self.object.kind(), self.object.name())
    }
}

/// Returns the end of a message that suggests the nearest of `known`, if one is near.
pub fn hint<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    did_you_mean(word, known).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default()
}
