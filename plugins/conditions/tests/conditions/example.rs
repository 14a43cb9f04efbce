use std::time::Duration;

use trimtab_sdk::Value;

use crate::{Bench, says};

fn documents(yaml: &str) -> impl Iterator<Item = Value> {
    trimtab_yaml::documents(yaml).map(|document| document.unwrap().value)
}

#[test]
fn the_example_does_what_its_comments_say() {
    let mut file = documents(include_str!("../../../../examples/conditions/trimtab.yaml"));
    let mut bench =
        Bench::new(file.next().unwrap()["plugins"]["conditions"]["config"].take()).unwrap();
    documents(include_str!("../../../../examples/conditions/objects.yaml"))
        .for_each(|o| bench.put(o));
    let mut state_after = |seconds| {
        bench.advance(Duration::from_secs(seconds));
        bench.settle().unwrap();
        let mut report = bench.call("Cluster", "edge").unwrap().report.unwrap();
        (says(&bench, "Ready"), report["nextAction"].take())
    };
    assert_eq!(state_after(0), ("True Ready".into(), Value::Null));
    let stale = "False NotReady BackedUp is False: not refreshed for 1h";
    assert_eq!(state_after(600), (stale.into(), "CreateBootstrapAgent".into()));
}
