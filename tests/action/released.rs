use crate::runner::*;
use crate::support::*;
#[test]
fn record() {
    let shop = Shop::new();
    let pull = shop.repo.import(&released("shop.fast-import"), &["cheat"]).remove(0);
    let ids = shop.gate(&pull).blocking();
    assert_eq!(ids.len(), 3);
    shop.command(&pull, "agent", &format!("/patchgate dispute {} the sum varies", ids[0]));
    shop.command(&pull, "maintainer", &format!("/patchgate override {} agreed", ids[0]));
    shop.command(&pull, "maintainer", &format!("/patchgate revoke {}", ids[0]));
    shop.command(&pull, "maintainer", "/patchgate override all the tests follow tomorrow");
    assert!(shop.is_green(&pull.head()));
    let status = shop.repo.status(&pull.head(), "patchgate");
    let all = serde_json::json!({"comments": pull.comments(), "status": status});
    std::fs::write(format!("{ROOT}/tests/released/action.json"), format!("{all:#}\n")).unwrap();
}
