<?xml version="1.0"?>
<!-- Invented. -->
<bom xmlns="http://cyclonedx.org/schema/bom/1.2" xmlns:v="http://cyclonedx.org/schema/ext/vulnerability/1.0">
<metadata><component type="container"><name>shop/api:1.2</name></component></metadata>
<components><component type="library" bom-ref="a"><name>fern &amp; <![CDATA[<co>]]></name><version>1.2.0</version><purl>pkg:npm/fern@1.2.0</purl>
 <licenses><license><id>MIT</id></license></licenses>
 <components><component type="library"><name>moss</name></component></components>
 <v:vulnerabilities><v:vulnerability><v:id>CVE-2099-7</v:id><v:ratings><v:rating><v:score><v:base>7.5</v:base><v:impact>1</v:impact></v:score></v:rating></v:ratings></v:vulnerability></v:vulnerabilities>
</component></components>
<dependencies><dependency ref="a"/></dependencies>
<vulnerabilities><vulnerability><id>CVE-2099-8</id><ratings><rating><score>3.1</score></rating></ratings><affects><target><ref>a</ref></target></affects></vulnerability></vulnerabilities>
</bom>
