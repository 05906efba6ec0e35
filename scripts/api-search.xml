<!-- Posts JSON, pages by offset, and fails if it gets fewer records than the API states. The API is a demo. -->
<WNDL Name="Search by API (demo)">
  <Input Name="words" Default="the"/>
  <Map>
    <Entrance>
      <Edge URL="http://api.demo.localhost/search" Dest="hits">
        <Body Type="JSON">{"words": "${words}"}</Body>
      </Edge>
    </Entrance>
    <Node Name="hits">
      <ExtractRule>
        <Records JSON="hits"><Field Name="title" JSON="title"/></Records>
        <Empty JSON="length(hits) == `0`"/>
      </ExtractRule>
      <Total JSON="total"/>
      <Edge URL="/search" Dest="hits">
        <Counter Name="offset" Counts="Records"/>
        <Body Type="JSON">{"words": "${words}", "offset": ${offset}}</Body>
      </Edge>
    </Node>
  </Map>
</WNDL>
