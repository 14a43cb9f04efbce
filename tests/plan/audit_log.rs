//! Compares a plan with what the API server's audit log says that the controller then wrote.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{actions, plan};
use crate::support::cluster::eventually;
use crate::support::controller::Site;

/// The controller's own bookkeeping is no part of a plan.
const BOOKKEEPING: [&str; 3] = ["events", "leases", "selfsubjectaccessreviews"];

/// Each object by its path, with whether it was created, and whether it was deleted.
type Writes = BTreeMap<String, [bool; 2]>;

/// Plans, and then runs `operation`, which must make the change and wait for the controller. Returns
/// the plan, and panics unless it names exactly the controller's writes.
pub fn foresees(site: &Site, objects: &[Value], flags: &str, operation: impl FnOnce()) -> Value {
    let json = |objects, flags| {
        let flags = format!("{flags} -o json");
        plan(&site.project, &site.cluster.kubeconfig(), objects, &flags)
            .fine()
            .documents()
            .remove(0)
    };
    let planned = json(objects, flags);
    assert_eq!(planned["complete"], true, "{}", planned["unforeseen"]);
    let earlier = site.cluster.audit_log().len();
    operation();
    let expected = planned_writes(site, &planned);
    eventually("the controller has written just what was planned", || {
        let written = logged_writes(site, &site.cluster.audit_log()[earlier..]);
        let only = |these: &Writes, those: &Writes| {
            let differing = these.iter().filter(|(path, how)| those.get(*path) != Some(how));
            format!("{:?}", Vec::from_iter(differing))
        };
        let why =
            || format!("planned {}, made {}", only(&expected, &written), only(&written, &expected));
        (written == expected).then_some(()).ok_or_else(why)
    });
    assert_eq!(actions(&json(&[], "")), [""; 0]);
    planned
}

fn planned_writes(site: &Site, plan: &Value) -> Writes {
    let by_plugins =
        plan["changes"].as_array().unwrap().iter().filter(|it| it["plugin"].is_string());
    let write = |change: &Value| {
        let mut object = change["object"].clone();
        object["metadata"] = change["object"].clone();
        let how = match change["action"].as_str().unwrap() {
            // The user makes or deletes it, and the controller writes its status.
            _ if change["origin"].is_string() => [false, false],
            "create" => [true, change["temporary"] == true],
            "replace" => [true, true],
            "delete" => [false, true],
            _ => [false, false],
        };
        (site.cluster.path_of(&object), how)
    };
    by_plugins.map(write).collect()
}

fn logged_writes(site: &Site, log: &[Value]) -> Writes {
    let controller = format!("system:serviceaccount:{}:trimtab", site.namespace);
    let mut writes = Writes::new();
    for event in log.iter().filter(|event| event["user"]["username"] == controller) {
        let (code, target) =
            (event["responseStatus"]["code"].as_u64().unwrap(), &event["objectRef"]);
        let uri = event["requestURI"].as_str().unwrap();
        if code >= 300
            || BOOKKEEPING.iter().any(|it| target["resource"] == *it)
            || uri.contains("dryRun")
        {
            continue;
        }
        let path = uri.split('?').next().unwrap().trim_end_matches("/status");
        let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
        let path = match event["verb"] == "create" {
            true => format!("{path}/{}", target["name"].as_str().unwrap()),
            false => path.into_owned(),
        };
        let [created, deleted] = writes.entry(path).or_default();
        *created |= code == 201;
        *deleted |= event["verb"] == "delete";
    }
    writes
}
