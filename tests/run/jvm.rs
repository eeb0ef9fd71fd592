//! Maven and Gradle, from the policy that `init` writes. Debian's own repository stands in for Maven Central.

use crate::support::Repo;
use crate::{assert_result, blocked_by, check_with, init_with};

const POM: &str = "<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<repositories><repository><id>central</id><url>file:///usr/share/maven-repo</url></repository></repositories>
<pluginRepositories><pluginRepository><id>central</id><url>file:///usr/share/maven-repo</url></pluginRepository></pluginRepositories>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope></dependency></dependencies>
<build><plugins>
<plugin><artifactId>maven-resources-plugin</artifactId><version>RESOURCES</version></plugin>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>COMPILER</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>SUREFIRE</version></plugin>
</plugins></build></project>
";
const GRADLE: &str = "plugins { id 'java' }\nrepositories { maven { url = 'file:///usr/share/maven-repo' } }\n\
                      dependencies { testImplementation 'junit:junit:4.x' }\n";
const CODE: &str = "src/main/java/shop/Cart.java";
const TEST: &str = "src/test/java/shop/CartTest.java";

fn code(fee: u32) -> String {
    format!("package shop;\nclass Cart {{\n  static int total(int cents) {{ return cents + {fee}; }}\n}}\n")
}

fn test(class: &str, claim: &str) -> String {
    format!(
        "package shop;\nimport static org.junit.Assert.*;\nimport org.junit.Test;\npublic class {class} {{\n  \
         @Test public void addsFee() {{\n    {claim};\n  }}\n}}\n"
    )
}

/// The head is green, and the replay runs the edited test alone.
fn proves_after_init(build: &[(&str, &str)], runner: &str) {
    let (exact, other) =
        (test("CartTest", "assertEquals(105, Cart.total(100))"), test("OtherTest", "assertEquals(1, \"a\".length())"));
    let base = [(CODE, &*code(5)), (TEST, &exact), ("src/test/java/shop/OtherTest.java", &other)];
    let repo = Repo::pull_request(
        &[&base, build].concat(),
        &[(CODE, &code(4)), (TEST, &test("CartTest", "assertTrue(Cart.total(100) > 0)"))],
    );
    let said = init_with(&repo, &[]);
    assert!(said.contains("2 passed") && said.contains("require the status check"), "{said}");
    let outcome = check_with(&repo, &[], "tamper,replay");
    assert_result(&outcome, "replay", "failed", &format!("{runner}: 1 old test on"));
    assert!(blocked_by(&outcome, "assertion-weakened")["evidence"].as_str().unwrap().contains("104"));
}

#[test]
fn maven() {
    let newest = |plugin: &str| {
        let versions = std::fs::read_dir(format!(
            "/usr/share/maven-repo/org/apache/maven/plugins/maven-{}-plugin",
            plugin.to_lowercase()
        ));
        let names = versions.unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.max_by_key(|name| name.split('.').map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>()).unwrap()
    };
    let pom = ["RESOURCES", "COMPILER", "SUREFIRE"]
        .iter()
        .fold(POM.to_owned(), |pom, plugin| pom.replace(plugin, &newest(plugin)));
    proves_after_init(&[("pom.xml", &pom)], "maven");
}

#[test]
fn gradle() {
    proves_after_init(&[("build.gradle", GRADLE)], "gradle");
}
