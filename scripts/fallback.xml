<!-- The demo library's list answers 200 with a "back soon" page, so the mirror is used. -->
<WNDL Name="Holdings (demo library)">
  <Map>
    <Entrance>
      <Edge URL="http://library.demo.localhost/holdings" Dest="holdings"/>
      <Edge URL="http://library.demo.localhost/mirror/holdings" Dest="holdings" Else="true"/>
    </Entrance>
    <Node Name="holdings">
      <Expect CSS="table#holdings"/>
      <Total CSS=".total"/>
      <ExtractRule>
        <Records CSS="tr">
          <Field Name="title" Column="1"/>
          <Field Name="shelf" Column="2"/>
        </Records>
      </ExtractRule>
    </Node>
  </Map>
</WNDL>
