//! The ownership mark: one annotation that says whose an object is.
//!
//! It names the object that carries it, so a copy on another object is void. It holds no UID, so
//! it survives a restore from backup. Users store it: its format can only be added to.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_contract::ObjectKey;
use trimtab_contract::outcome::Ownership;

pub const ANNOTATION: &str = "trimtab.dev/owner";
/// The annotation as a JSON pointer.
pub const POINTER: &str = "/metadata/annotations/trimtab.dev~1owner";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub plugin: String,
    pub ownership: Ownership,
    /// The subject that owns the object. A shared object has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<ObjectKey>,
    pub object: ObjectKey,
    /// The hash of the object as the plugin gave it.
    pub hash: String,
}

impl Mark {
    /// Returns the mark in an annotation's text, if it is one and belongs on this object.
    pub(super) fn parse(text: &str, object: &ObjectKey) -> Option<Self> {
        serde_json::from_str(text).ok().filter(|mark: &Self| mark.object == *object)
    }

    pub fn to_annotation(&self) -> String {
        serde_json::to_string(self).expect("a mark is plain data")
    }

    /// Returns whether an object has this very mark, and so is of the same version.
    pub fn is_on(&self, object: &Value) -> bool {
        object.pointer(POINTER).and_then(Value::as_str) == Some(&self.to_annotation())
    }

    /// Returns whether this plugin may treat the object as its own in a call for this subject.
    pub fn belongs_to(&self, plugin: &str, subject: &ObjectKey) -> bool {
        self.plugin == plugin && self.owner.as_ref().is_none_or(|owner| owner == subject)
    }
}

/// Takes the hash out of an object's mark. Beside a masked value, it would let that be guessed.
pub fn drop_hash(object: &mut Value) {
    if let Some(Value::String(text)) = object.pointer_mut(POINTER)
        && let Ok(Value::Object(mut mark)) = serde_json::from_str(text)
    {
        mark.remove("hash");
        *text = Value::Object(mark).to_string();
    }
}
