use trimtab_sdk::Verdict;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::Harness;

struct Owners;

impl Plugin for Owners {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self> {
        Ok(Self)
    }

    fn manifest(&self) -> Manifest {
        Manifest::new("owners", "1.0.0").admits(Admits::new("", ["pods"], ["*"]).mutating())
    }

    fn admit(&self, review: &mut Review) -> Result<()> {
        let request = review.request()?;
        if request.operation == "DELETE" {
            review.deny("keep", format!("{} must stay", request.old_object.name()));
            return Ok(());
        }
        let edited = review.edit(&request.object, |pod| pod.set_label("acme.example/owner", "web"));
        review.edit(&edited, |pod| pod.set_label("tier", "front"));
        review.warn("labels", "labels are set for you");
        Ok(())
    }
}

fn admit(request: Value) -> Verdict {
    Harness::<Owners>::new(json!({})).unwrap().admit(&request).unwrap()
}

#[test]
fn edits_add_up_to_one_patch_and_no_change_gives_none() {
    let mut pod = json!({"metadata": {"name": "a"}});
    let verdict = admit(json!({"operation": "CREATE", "object": pod, "oldObject": null}));
    assert!(verdict.is_allowed());
    json_patch::patch(&mut pod, &verdict.patch.unwrap()).unwrap();
    assert_eq!(pod["metadata"]["labels"], json!({"acme.example/owner": "web", "tier": "front"}));
    assert_eq!(admit(json!({"operation": "UPDATE", "object": pod})).patch, None);
}

#[test]
fn a_denial_names_its_rule() {
    let old = json!({"metadata": {"name": "a"}});
    let verdict = admit(json!({"operation": "DELETE", "object": null, "oldObject": old}));
    assert!(!verdict.is_allowed());
    let violation = &verdict.violations[0];
    assert_eq!((violation.rule.as_str(), violation.message.as_str()), ("keep", "a must stay"));
}
