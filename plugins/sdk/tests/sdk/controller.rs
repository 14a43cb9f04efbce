//! What follows from a `Controller`'s declaration.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use trimtab_sdk::controller::*;
use trimtab_sdk::testing::Harness;
use trimtab_sdk::{Failure, Response, StagedAction};

use crate::{config_map, team};

controller!(Teams, |_: &NoConfig| {
    Controller::new("teams", "1.0.0")
        .sync(kind("acme.example/v1", "Team").matching("!off".parse()?), maps)
        .owns(kind("v1", "ConfigMap"))
        .anywhere()
        .patches(["/status"])
        .validate(kind("v1", "ConfigMap"), named)
        .mutate(kind("v1", "ConfigMap"), ["/metadata/labels"], label)
});

fn maps(team: &Object, context: &mut Context<NoConfig>) -> Result<Vec<Object>> {
    let places: Vec<String> = team.read("/spec/maps")?;
    if team.label("outside").is_some() {
        let record = context.cluster().read_endpoint("dns", "/web", Duration::from_secs(60))?;
        context.send(EndpointWrite::new("dns", Method::Put, record.body));
    }
    context.status(json!({"maps": places.len()}))?;
    let placed = |namespace: String| {
        let mut map = config_map("team");
        map.set("/metadata/namespace", namespace);
        map
    };
    Ok(places.into_iter().map(placed).collect())
}

fn named(map: &Object, _: &NoConfig, review: &mut Review) -> Result<()> {
    if map.name() == "bad" {
        review.deny("named", "that is no name");
    }
    Ok(())
}

fn label(map: &mut Object, _: &NoConfig, _: &mut Review) -> Result<()> {
    map.set_label("seen", "yes");
    Ok(())
}

fn settled() -> Harness<Teams> {
    let mut harness = Harness::new(json!({})).unwrap();
    harness.put(team("web"));
    harness.settle().unwrap();
    assert_eq!(harness.objects().count(), 3);
    harness
}

#[test]
fn children_in_other_namespaces_go_when_they_are_left_out_or_the_subject_leaves() {
    let mut harness = settled();
    harness.edit("Team", "web", |team| team.set("/spec/maps", json!(["b"])));
    harness.settle().unwrap();
    assert!(harness.find("ConfigMap", "a/team").is_none());
    assert_eq!(harness.object("Team", "web")["status"]["maps"], 1);
    harness.delete("Team", "web");
    harness.settle().unwrap();
    assert_eq!(harness.objects().count(), 0);

    let mut harness = settled();
    harness.edit("Team", "web", |team| team.set_label("off", "yes"));
    harness.settle().unwrap();
    assert!(
        harness.objects().count() == 1 && harness.object("Team", "web").finalizers().count() == 0
    );
}

#[test]
fn an_error_deletes_nothing_and_names_its_line_and_an_outage_is_transient() {
    let mut harness = settled();
    harness.edit("Team", "web", |team| team.set_label("outside", "yes"));
    assert!(matches!(harness.settle(), Err(Failure::Transient(_))));
    harness.answer("dns", "/web", Response { status: 200, headers: vec![], body: "/a".into() });
    harness.settle().unwrap();
    assert_eq!(
        harness.staged(),
        [StagedAction::Send(EndpointWrite::new("dns", Method::Put, "/a"))]
    );

    harness.edit("Team", "web", |team| team.set("/spec/maps", 1));
    let Err(Failure::Invalid(why)) = harness.settle() else { panic!("it was accepted") };
    let source = include_str!("controller.rs").lines();
    let line = 1 + source.take_while(|line| !line.contains("team.read(")).count();
    assert!(why.contains("maps") && why.ends_with(&format!("(at {}:{line})", file!())), "{why}");
    assert_eq!(harness.objects().count(), 3);
}

#[test]
fn admission_and_its_grants_follow_from_the_declaration() {
    let harness = settled();
    let verdict = harness.admit(&json!({"object": config_map("bad")})).unwrap();
    assert!(!verdict.is_allowed() && json!(verdict.patch).to_string().contains("seen"));
    assert_eq!(
        json!(harness.manifest().writes),
        json!([
            {"group": "acme.example", "kind": "Team", "verbs": ["patch"], "paths": ["/status"]},
            {"group": "", "kind": "ConfigMap", "namespaces": ["*"], "verbs": ["apply", "delete"]},
            {"group": "", "kind": "ConfigMap", "namespaces": ["*"], "verbs": ["mutate"], "paths": ["/metadata/labels"]},
        ])
    );
    assert_eq!(harness.manifest().admits[1].resources, ["configmaps"]);
}

controller!(Guards, |_: &NoConfig| {
    Controller::new("guards", "1.0.0")
        .validate(kind("v1", "ConfigMap").matching("seen".parse()?), named)
        .mutate(kind("v1", "ConfigMap").matching("!off".parse()?), ["/metadata/labels"], label)
});

#[test]
fn a_validation_follows_the_mutations_and_is_not_escaped_by_dropping_a_label() {
    let harness = Harness::<Guards>::new(json!({})).unwrap();
    let is_allowed = |request| harness.admit(&request).unwrap().is_allowed();
    let labelled = |key| {
        let mut map = config_map("bad");
        map.set_label(key, "yes");
        map
    };
    assert!(!is_allowed(json!({"object": config_map("bad")})));
    assert!(is_allowed(json!({"object": labelled("off")})));
    let mut old = labelled("off");
    old.set_label("seen", "yes");
    assert!(!is_allowed(json!({"object": labelled("off"), "oldObject": old})));
}

controller!(Keepers, |_: &NoConfig| {
    Controller::new("keepers", "1.0.0")
        .mutate(kind("v1", "ConfigMap").matching("!always".parse()?), ["/metadata/labels"], label)
        .mutate(kind("v1", "ConfigMap").matching("always".parse()?), ["/metadata/labels"], label)
        .operations(["CREATE", "UPDATE"])
        .validate(kind("v1", "ConfigMap"), named)
        .operations(["DELETE"])
});

#[test]
fn a_function_gets_only_its_own_operations() {
    let harness = Harness::<Keepers>::new(json!({})).unwrap();
    let operations = harness.manifest().admits.iter().map(|it| it.operations.join(" "));
    assert_eq!(Vec::from_iter(operations), ["CREATE", "CREATE UPDATE", "DELETE"]);
    let judge = |operation: &str, object: Option<&Object>, old: Option<&Object>| {
        let request = json!({"operation": operation, "object": object, "oldObject": old});
        let verdict = harness.admit(&request).unwrap();
        (verdict.is_allowed(), verdict.patch.is_some_and(|patch| !patch.is_empty()))
    };
    let (plain, mut always) = (config_map("bad"), config_map("bad"));
    always.set_label("always", "yes");
    assert_eq!(judge("CREATE", Some(&plain), None), (true, true));
    assert_eq!(judge("UPDATE", Some(&plain), Some(&plain)), (true, false));
    assert_eq!(judge("UPDATE", Some(&always), Some(&always)), (true, true));
    assert_eq!(judge("DELETE", None, Some(&plain)), (false, false));
}

#[derive(Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fleet {
    api_version: String,
    kind: String,
    ships: Vec<Ship>,
}

#[derive(Serialize, Deserialize)]
struct Ship {
    name: String,
    flag: Option<String>,
}

impl Default for Fleet {
    fn default() -> Self {
        Self { api_version: "acme.example/v1".into(), kind: "Fleet".into(), ships: Vec::new() }
    }
}

controller!(Fleets, |_: &NoConfig| {
    Controller::new("fleets", "1.0.0").mutate(kind_of::<Fleet>(), ["/ships"], |fleet, _, _| {
        fleet.ships[0].flag = Some("blue".into());
        fleet.ships.insert(0, Ship { name: "pilot".into(), flag: Some("red".into()) });
        Ok(())
    })
});

#[test]
fn a_typed_mutation_keeps_what_its_type_lacks_in_the_items_of_a_list() {
    let ships = json!([{"name": "a", "crew": 1}, {"name": "b", "crew": 2}]);
    let mut fleet = json!({"apiVersion": "acme.example/v1", "kind": "Fleet", "ships": ships});
    let harness = Harness::<Fleets>::new(json!({})).unwrap();
    let verdict = harness.admit(&json!({"object": fleet})).unwrap();
    json_patch::patch(&mut fleet, &verdict.patch.unwrap()).unwrap();
    let expected = json!([
        {"name": "pilot", "flag": "red"}, {"name": "a", "crew": 1, "flag": "blue"}, {"name": "b", "crew": 2},
    ]);
    assert_eq!(fleet["ships"], expected);
}
