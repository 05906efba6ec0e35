<!-- Every shelf's next page is /more: the demo library remembers on the server which shelf is open. -->
<WNDL Name="Shelves (demo library)">
  <Map Stateful="true">
    <Entrance><Edge URL="http://library.demo.localhost/shelves" Dest="shelves"/></Entrance>
    <Node Name="shelves">
      <ExtractRule><Records CSS="main li"><Field Name="shelf" CSS="a"/></Records></ExtractRule>
      <Edge URL="$shelf" Dest="shelf"/>
    </Node>
    <Node Name="shelf">
      <ExtractRule>
        <Records CSS="main li"><Field Name="title" XPath="."/></Records>
        <Field Name="next" CSS="a[rel=next]" Type="Edge"/>
      </ExtractRule>
      <Edge URL="$next" Dest="shelf"/>
    </Node>
  </Map>
</WNDL>
