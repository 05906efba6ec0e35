<WNDL Name="links">
  <Map>
    <Entrance><Edge URL="$start" Dest="list"/></Entrance>
    <Node Name="list">
      <ExtractRule>
        <Records CSS="main li">
          <Field Name="title" CSS="a"/>
          <Field Name="link" CSS="a" Type="Edge"/>
        </Records>
      </ExtractRule>
      <Edge URL="$link" Dest="item"/>
    </Node>
    <Node Name="item">
      <ExtractRule><Field Name="sku" CSS="#sku"/></ExtractRule>
    </Node>
  </Map>
</WNDL>
