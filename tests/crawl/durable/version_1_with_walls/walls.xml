<WNDL Name="walls">
  <Map>
    <Entrance><Edge URL="http://shop.localhost/" Dest="list"/></Entrance>
    <Node Name="list">
      <ExtractRule>
        <Records CSS="li"><Field Name="url" CSS="a" Type="Edge"/></Records>
        <Field Name="next" CSS="a[rel=next]" Type="Edge"/>
      </ExtractRule>
      <Edge URL="$url" Dest="book"/>
      <Edge URL="$next" Dest="list"/>
    </Node>
    <Node Name="book">
      <ExtractRule><Field Name="title" CSS="h1"/></ExtractRule>
    </Node>
  </Map>
</WNDL>
