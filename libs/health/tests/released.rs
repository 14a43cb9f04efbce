//! Names every public item of 0.1 with its signature, so that losing one fails to compile.

use std::fmt::{Debug, Display};
use std::hash::Hash;

use serde::Serialize;
use serde::de::DeserializeOwned;
use trimtab_contract::Object;
use trimtab_health::{Essentials, Health, State, assess};

fn is_state<T: Copy + Debug + Display + Ord + Hash + Serialize + DeserializeOwned>() {}
fn is_value<T: Clone + Debug + Eq + Send + Sync>() {}
fn is_parsed<T: DeserializeOwned>() {}

#[test]
fn the_released_items_keep_their_paths_and_signatures() {
    let _: fn(&Object) -> Health = assess;
    let _: fn(State) -> &'static str = State::as_str;
    let _: [Health; 2] = [State::Healthy.because("a"), State::Healthy.because(String::new())];
    let _: fn(&Health) -> bool = Health::is_settled;
    let _: fn(Object) -> Essentials = Essentials;
    let _: fn(&str, &str) -> bool = Essentials::suffice_for;
    is_state::<State>();
    is_value::<Health>();
    is_parsed::<Essentials>();

    // A new field would break this literal, and a new variant this match.
    let health = Health { state: State::Healthy, message: String::new(), never_reported: false };
    match health.state {
        State::Healthy | State::Suspended | State::Progressing => {}
        State::Missing | State::Unknown | State::Degraded => {}
    }
}

#[cfg(feature = "cel")]
#[test]
fn the_released_items_for_rules_keep_their_paths_and_signatures() {
    use trimtab_health::{RuleError, RuleSource, Rules};

    fn is_source<T: Debug + DeserializeOwned>() {}
    fn is_error<T: std::error::Error + Send + Sync>() {}

    let _: fn(Vec<RuleSource>) -> Result<Rules, RuleError> = Rules::compile;
    let _: fn() -> Rules = Rules::default;
    let _: fn(&Rules, &str, &str) -> bool = Rules::cover;
    let _: fn(&Rules, &Object) -> Health = Rules::assess;
    is_source::<RuleSource>();
    is_error::<RuleError>();
}
